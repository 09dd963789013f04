"""A trained JSCM, NCM or CRF: units, their scores, and an n-gram model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Float

from jaxmt.combine.threads import threaded_map
from jaxmt.io.writing import write_lines
from jaxmt.nbest import Hypothesis, NBest
from jaxmt.translit.kneser_ney import NgramModel
from jaxmt.translit.lattice import Paths, UnitLanguageModel, search
from jaxmt.translit.units import Spans, UnitTable

_BATCH_NAMES = 256
_hypothesis = partial(tuple.__new__, Hypothesis)  # a third of the constructor's time


@dataclass(frozen=True, eq=False)
class LatticeSystem:
    """A `System` for the folded parts of names. One that it cannot spell has no candidates."""

    table: UnitTable
    lm: UnitLanguageModel
    scores: Float[np.ndarray, "units"]

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        def decode(start: int) -> list[NBest]:
            paths = self.paths(lines[start : start + _BATCH_NAMES], n)
            found = list(map(_hypothesis, zip(paths.texts, paths.scores.tolist(), strict=True)))
            return [found[a:b] for a, b in pairwise(paths.first_path.tolist())]

        return list(chain(*threaded_map(decode, range(0, len(lines), _BATCH_NAMES), chunk=1)))

    def paths(self, names: Sequence[str], n: int) -> Paths:
        spans = self.table.spans(names)
        return search(self.table, self.lm, spans, *self.span_scores(spans), n)

    def span_scores(self, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and where each span's units have theirs."""
        return self.scores, spans.first_unit

    def save(self, folder: Path) -> None:
        write_lines(folder / "units.json", [json.dumps(self.table.units, ensure_ascii=False)])
        model, unit_tokens, first_token, weight = self.lm
        np.savez(
            folder / "arrays.npz",
            scores=self.scores,
            unit_tokens=unit_tokens,
            first_token=first_token,
            weight=weight,
            **model._asdict(),
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        units = [*map(tuple, json.loads((folder / "units.json").read_bytes()))]
        with np.load(folder / "arrays.npz", allow_pickle=False) as saved:
            model = NgramModel(*(saved[field] for field in NgramModel._fields))
            tokens = saved["unit_tokens"], saved["first_token"]
            lm = UnitLanguageModel(model, *tokens, float(saved["weight"]))
            return cls(UnitTable(units), lm, saved["scores"])
