"""The four measures of the NEWS transliteration shared task, on 10-best lists, ignoring case."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import fmean

import numpy as np
from jaxtyping import Float
from rapidfuzz.distance import LCSseq

DEPTH = 10
LABELS = {"acc": "ACC", "mean_f": "mean F", "mrr": "MRR", "map_ref": "MAPref"}

# Chinese names' parts are set apart by any of several dots that look alike.
_DOTS = str.maketrans(dict.fromkeys("•・‧∙⋅", "·") | {"’": "'"})


def name_statistics(
    candidates: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> Float[np.ndarray, "names 4"]:
    """A row for each name, in the order of LABELS. Every name needs a reference."""
    pairs = zip(candidates, references, strict=True)
    rows = [_measures(_distinct(answers)[:DEPTH], _distinct(right)) for answers, right in pairs]
    return np.array(rows, float).reshape(-1, len(LABELS))


def name_scores(
    candidates: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> dict[str, float]:
    """ACC, mean F, MRR and MAPref, from each name's candidates, best first, and its references."""
    means = name_statistics(candidates, references).mean(axis=0)
    return dict(zip(LABELS, means.tolist(), strict=True))


class Accuracy:
    """ACC in percent, as a `Metric` to tune for."""

    signature = "accuracy|case:lc"

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        self._answers = [{*map(_plain, each)} - {""} for each in zip(*references, strict=True)]

    def statistics(self, hypotheses: Sequence[str]) -> np.ndarray:
        pairs = zip(hypotheses, self._answers, strict=True)
        return np.array([(_plain(text) in answers, 1) for text, answers in pairs])

    def score(self, statistics: np.ndarray) -> np.ndarray:
        return 100 * statistics[..., 0] / statistics[..., 1]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_DOTS).lower().split())


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(_plain, texts)))


def _measures(candidates: list[str], references: list[str]) -> tuple[float, ...]:
    if not candidates:
        return 0, 0, 0, 0
    first, hits = candidates[0], [candidate in references for candidate in candidates]
    closest = min(references, key=lambda each: len(each) - 2 * LCSseq.similarity(first, each))
    right_so_far = accumulate([*hits, *[False] * len(references)][: len(references)])
    return (
        hits[0],
        2 * LCSseq.similarity(first, closest) / (len(first) + len(closest)),
        1 / (hits.index(True) + 1) if any(hits) else 0,
        fmean(count / k for k, count in enumerate(right_so_far, 1)),
    )
