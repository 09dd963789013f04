"""Agreement and Attention: translators whose words are a name's letters and characters."""

import json
import shutil
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from jaxmt.combine.threads import threaded_map
from jaxmt.io.writing import write_lines
from jaxmt.nbest import NBest, normalised

if TYPE_CHECKING:
    from jaxmt.store.model import Model

# Names are searched in batches of just these two sizes, since each size must be compiled.
SMALL_BATCH, _BATCH = 4, 32
_SETTINGS = "networks.json"


def spaced(part: str) -> str:
    return " ".join(part)


class NeuralSystem:
    """An ensemble of networks. It declines a name that is too long or has an unknown symbol."""

    def __init__(self, models: Sequence["Model"], longest: int) -> None:
        """`longest` is the length of the longest name that they learnt from."""
        from jaxmt.inference.translator import Translator  # the other systems do without JAX
        from jaxmt.runtime.startup import enable_compile_cache

        enable_compile_cache()
        self._translator, self._longest = Translator(models, replace_unknown=False), longest
        self._symbols = frozenset(models[0].sources[0].entries)

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        known = (each for each in dict.fromkeys(lines) if self._symbols.issuperset(each))
        names = sorted((each for each in known if 0 < len(each) <= self._longest), key=len)
        batches = [names[at : at + _BATCH] for at in range(0, len(names), _BATCH)]
        # The first batch goes alone, so that no two threads compile the same program.
        found = [*map(self._search, batches[:1]), *threaded_map(self._search, batches[1:], chunk=1)]
        answers = dict(zip(names, chain(*found), strict=True))
        return [answers.get(line, [])[:n] for line in lines]

    def save(self, folder: Path) -> None:
        models = self._translator.models
        for index, model in enumerate(models):
            shutil.rmtree(folder / f"network-{index}", ignore_errors=True)
            model.save(folder / f"network-{index}")
        settings = {"networks": len(models), "longest": self._longest}
        write_lines(folder / _SETTINGS, [json.dumps(settings)])

    @classmethod
    def load(cls, folder: Path) -> Self:
        from jaxmt.store.model import Model

        settings = json.loads((folder / _SETTINGS).read_bytes())
        models = [Model.load(folder / f"network-{at}") for at in range(settings["networks"])]
        return cls(models, settings["longest"])

    def _search(self, names: list[str]) -> list[NBest]:
        spare = (SMALL_BATCH if len(names) <= SMALL_BATCH else _BATCH) - len(names)
        beam = self._translator.models[0].decode.beam
        found = self._translator.search([*map(spaced, names + names[:1] * spare)], beam)
        return [
            normalised([(text.replace(" ", ""), score) for text, score in each.candidates])
            for each in found[: len(names)]
        ]
