"""The four measures of the NEWS transliteration shared task, on 10-best lists, ignoring case."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from statistics import fmean

import numpy as np
from rapidfuzz.distance import LCSseq

from jaxmt.metrics.scores import Lines, ratio

DEPTH = 10
LABELS = {"acc": "ACC", "mean_f": "mean F", "mrr": "MRR", "map_ref": "MAPref"}

Measure = Callable[[list[str], list[str]], float]
"""One name's score, from its candidates, best first, and its references."""

# Chinese names' parts are set apart by any of several dots that look alike.
_DOTS = str.maketrans(dict.fromkeys("•・‧∙⋅", "·") | {"’": "'"})


def _accuracy(candidates: list[str], references: list[str]) -> float:
    return candidates[0] in references


def _f_score(candidates: list[str], references: list[str]) -> float:
    first = candidates[0]
    closest = min(references, key=lambda each: len(each) - 2 * LCSseq.similarity(first, each))
    return 2 * LCSseq.similarity(first, closest) / (len(first) + len(closest))


def _reciprocal_rank(candidates: list[str], references: list[str]) -> float:
    return next((1 / rank for rank, text in enumerate(candidates, 1) if text in references), 0)


def _average_precision(candidates: list[str], references: list[str]) -> float:
    ranks = range(1, len(references) + 1)
    return fmean([sum(text in references for text in candidates[:k]) / k for k in ranks])


_MEASURES: dict[str, Measure] = dict(
    zip(LABELS, [_accuracy, _f_score, _reciprocal_rank, _average_precision], strict=True)
)


class NameMetric:
    """The mean of one measure over names. Statistics: a name's score, and 1 if it counts."""

    signature = f"NEWS|nbest:{DEPTH}|case:lc"

    def __init__(
        self,
        references: Sequence[Lines],
        measure: str = "acc",
        *,
        counted: Sequence[bool] | bool = True,
        scale: float = 1,
    ) -> None:
        """`references` holds a list of lines for each reference, padded with ""."""
        rows = zip(*references, strict=True)
        self._references = [[*dict.fromkeys(_normalised_list(row))] for row in rows]
        self._counted = np.array([*map(bool, self._references)]) & np.array(counted)
        self._measure, self._scale = _MEASURES[measure], scale

    def statistics(self, hypotheses: Sequence[str | Lines]) -> np.ndarray:
        """Each hypothesis is one answer, or a name's candidates, best first."""
        ranked = (
            _normalised_list([each] if isinstance(each, str) else each) for each in hypotheses
        )
        scores = [
            self._measure(candidates[:DEPTH], references) if candidates and references else 0
            for candidates, references in zip(ranked, self._references, strict=True)
        ]
        return np.column_stack([np.array(scores, float) * self._counted, self._counted])

    def score(self, statistics: np.ndarray) -> np.ndarray:
        return ratio(self._scale * statistics[..., 0], statistics[..., 1])


def name_scores(candidates: Sequence[Lines], references: Sequence[Lines]) -> dict[str, float]:
    """ACC, mean F, MRR and MAPref, from each name's candidates, best first, and its references."""
    metrics = {key: NameMetric(by_reference(references), key) for key in LABELS}
    return {key: float(m.score(m.statistics(candidates).sum(0))) for key, m in metrics.items()}


def by_reference(answers: Iterable[Lines]) -> list[Lines]:
    """Turn each name's answers into a list of lines for each reference, padded with ""."""
    return list(zip_longest(*answers, fillvalue=""))


@lru_cache(1 << 17)
def _normalised(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_DOTS)
    return " ".join(text.lower().split()).strip('" ')


def _normalised_list(texts: Iterable[str]) -> list[str]:
    """Normalise texts and drop the blank. As in the task's script, a repeat keeps its rank."""
    return list(filter(None, map(_normalised, texts)))
