"""A translator or a transliterator as the server calls it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from threading import Event
from typing import Any

from jaxmt.errors import UserError
from jaxmt.nbest import LineResult, ServableSystem
from jaxmt.serve.messages import AttentionMap, Candidate, Result

_BATCH_SIZE = 128
_MAX_NBEST_OF_NAMES = 20


@dataclass(frozen=True)
class ServedModel:
    """A `System`, with the settings that every request shares."""

    system: ServableSystem
    task: str  # the route: "translate" or "transliterate"
    max_nbest: int
    warm_up: Callable[[], None]  # compiles what requests would otherwise wait for
    concurrency: int = 1  # batches at once; one's text handling can overlap another's search
    settings: Mapping[str, Any] = field(default_factory=dict)  # for `system.search`

    @classmethod
    def of(cls, model: Any, settings: Mapping[str, Any]) -> "ServedModel":
        """Wrap a `Translator` or a `Transliterator`, and check the settings against it."""
        given = {key: value for key, value in settings.items() if value is not None}
        if hasattr(model, "transliterate"):
            if given:
                raise UserError(f"A transliterator takes no {next(iter(given))}.")
            return cls(model, "transliterate", _MAX_NBEST_OF_NAMES, cache(model.warm_up))

        batch_size = given.pop("batch_size", _BATCH_SIZE)
        if batch_size < 1:
            raise UserError(f"The batch size must be at least 1, not {batch_size}.")
        beam = model.decode_config(**given).beam
        warm_up = cache(partial(model.compile, batch_size, **given))
        given["batch_size"] = batch_size
        return cls(model, "translate", beam, warm_up, concurrency=2, settings=given)

    def search(
        self, lines: Sequence[str], n: int, attention: bool, cancelled: Event | None = None
    ) -> list[Result]:
        """Each line's n best, with attention maps if they are asked for and the model has any."""
        options: dict[str, Any] = {"attention": attention, "cancelled": cancelled, **self.settings}
        found = self.system.search(lines, n, **(options if self.task == "translate" else {}))
        return list(map(_result, found))


def _result(found: LineResult) -> Result:
    best, *others = found.candidates
    return Result(
        text=best.text,
        score=best.score,
        alternatives=[Candidate(text=each.text, score=each.score) for each in others],
        warnings=list(found.warnings),
        attention=[
            AttentionMap(source=source, target=target, weights=rows.astype(float).round(3).tolist())
            for source, target, rows, _ in getattr(found, "traces", ())
        ],
    )
