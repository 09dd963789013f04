"""Agreement and Attention: translators whose words are a name's letters and characters."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from jaxmt.nbest import Hypothesis, NBest
from jaxmt.text.files import write_lines

if TYPE_CHECKING:
    from jaxmt.inference.model import Model
    from jaxmt.inference.translator import Translator

_SETTINGS = "networks.json"


def spaced(part: str) -> str:
    return " ".join(part)


@dataclass(frozen=True, eq=False)
class NeuralSystem:
    """An ensemble in a folder. It is opened, and JAX imported, only when a name needs it."""

    folder: Path
    networks: int
    longest: int  # of the sources that it learnt from; it would leave out part of a longer one

    @classmethod
    def of(cls, models: Sequence["Model"], longest: int, folder: Path) -> Self:
        for index, model in enumerate(models):
            shutil.rmtree(folder / f"network-{index}", ignore_errors=True)
            model.save(folder / f"network-{index}")
        write_lines(folder / _SETTINGS, [json.dumps({"networks": len(models), "longest": longest})])
        return cls.load(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, **json.loads((folder / _SETTINGS).read_bytes()))

    def save(self, folder: Path) -> None:
        """By copying, since Orbax never writes the same bytes twice."""
        shutil.copy(self.folder / _SETTINGS, folder)
        for network in self._folders:
            shutil.copytree(network, folder / network.name)

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        first = self._translator.models[0]
        known = set(first.sources[0].entries)
        legible = [each for each in lines if 0 < len(each) <= self.longest and known >= set(each)]
        found = self._translator.search([*map(spaced, legible)], first.decode.beam)
        answers = {
            name: _shares(each.candidates) for name, each in zip(legible, found, strict=True)
        }
        return [answers.get(line, [])[:n] for line in lines]

    @property
    def _folders(self) -> list[Path]:
        return [self.folder / f"network-{index}" for index in range(self.networks)]

    @cached_property
    def _translator(self) -> "Translator":
        from jaxmt.inference.model import Model
        from jaxmt.inference.translator import Translator
        from jaxmt.runtime.startup import enable_compile_cache

        enable_compile_cache()
        return Translator([*map(Model.load, self._folders)], replace_unknown=False)


def _shares(candidates: NBest) -> NBest:
    """Closed up, and with log-probabilities among themselves."""
    total = float(np.logaddexp.reduce([score for _, score in candidates]))
    return [Hypothesis(text.replace(" ", ""), score - total) for text, score in candidates]
