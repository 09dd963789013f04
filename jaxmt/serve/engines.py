"""Each kind of model, as the server sees it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from jaxmt.errors import UserError
from jaxmt.nbest import NBest
from jaxmt.serve.messages import Answer, AttentionMap, Candidate

if TYPE_CHECKING:
    from jaxmt.inference.translator import Translator
    from jaxmt.translit.transliterator import Transliterator

# A batch lasts as long as its longest sentence, so a CPU does best with a few small ones at once.
_CPU_BATCH, _ACCELERATOR_BATCH = 8, 64


class Engine(Protocol):
    task: str
    max_nbest: int

    def warm_up(self) -> None: ...

    def answer(self, lines: Sequence[str], n: int, attention: bool) -> list[Answer]: ...


def engine_for(model: "Translator | Transliterator", settings: Mapping[str, Any]) -> Engine:
    given = {key: value for key, value in settings.items() if value is not None}
    if hasattr(model, "translate"):
        return _Translating(model, given)  # type: ignore[arg-type]
    if given:
        raise UserError(f"A transliterator takes no {next(iter(given))}.")
    return _Transliterating(model)


class _Translating:
    task = "translate"

    def __init__(self, model: "Translator", settings: dict[str, Any]) -> None:
        from jaxmt.runtime.devices import on_cpu  # a transliterator may do without JAX

        self._batch_size = settings.pop(
            "batch_size", _CPU_BATCH if on_cpu() else _ACCELERATOR_BATCH
        )
        if self._batch_size < 1:
            raise UserError(f"The batch size must be at least 1, not {self._batch_size}.")
        self._model, self._settings = model, settings
        self.max_nbest = model.decode_config(**settings).beam

    def warm_up(self) -> None:
        self._model.compile(self._batch_size, **self._settings)

    def answer(self, lines: Sequence[str], n: int, attention: bool) -> list[Answer]:
        found = self._model.search(
            lines, n, batch_size=self._batch_size, attention=attention, **self._settings
        )
        return [
            _answer(
                each.candidates,
                warnings=each.warnings,
                attention=[
                    AttentionMap(
                        source=read, target=written, weights=weights.astype(float).round(3).tolist()
                    )
                    for read, written, weights, _ in each.traces
                ],
            )
            for each in found
        ]


class _Transliterating:
    task = "transliterate"
    max_nbest = 20

    def __init__(self, model: "Transliterator") -> None:
        self._model = model

    def warm_up(self) -> None:
        self._model.warm_up()

    def answer(self, lines: Sequence[str], n: int, attention: bool) -> list[Answer]:
        failure = ["This name cannot be transliterated."]
        return [
            _answer(found)
            if found
            else Answer(text="", score=0, warnings=failure * bool(line.strip()))
            for line, found in zip(lines, self._model.spell(lines, n), strict=True)
        ]


def _answer(candidates: NBest, **more: Any) -> Answer:
    (text, score), *others = candidates
    alternatives = [Candidate(text=each.text, score=each.score) for each in others]
    return Answer(text=text, score=score, alternatives=alternatives, **more)
