"""Combination by rescoring: the union of the systems' n-best lists, under a log-linear model.

Each system gives a candidate three features: its score, whether it is listed at all, and
1 / its rank. A candidate that a system does not list takes the score of that system's last.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jaxmt.combine.loglinear import fit_weights, log_softmax
from jaxmt.combine.system import Merger, Outputs
from jaxmt.nbest import Hypothesis, NBest

FOLDS = 5
_PER_SYSTEM = 3


class _Union:
    """Each line's distinct candidates, and their features."""

    def __init__(self, systems: Sequence[Sequence[NBest]]) -> None:
        self.texts: list[str] = []
        self.first = [0]
        rows: list[list[int]] = [[] for _ in systems]
        for line in zip(*systems, strict=True):
            found: dict[str, int] = {}
            start = len(self.texts)
            for own, candidates in zip(rows, line, strict=True):
                own += [found.setdefault(text, start + len(found)) for text, _ in candidates]
            self.texts += found
            self.first.append(len(self.texts))
        self.line = np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

        self.features = np.zeros((len(self.texts), _PER_SYSTEM * len(systems) + 1))
        for index, (own, lists) in enumerate(zip(rows, systems, strict=True)):
            score, listed, rank = self.features.T[_PER_SYSTEM * index :][:_PER_SYSTEM]
            score[:] = np.array([each[-1].score if each else 0.0 for each in lists])[self.line]
            score[own] = [value for candidates in lists for _, value in candidates]
            listed[own] = 1
            rank[own] = 1 / np.array([r for each in lists for r in range(1, len(each) + 1)])
        self.features[:, -1] = [*map(len, self.texts)]

    def nbest(self, scores: np.ndarray, n: int) -> list[NBest]:
        order = np.lexsort((-scores, self.line)).tolist()
        shares = log_softmax(scores, self.line).tolist() if order else []
        return [
            [Hypothesis(self.texts[i], shares[i]) for i in order[start : min(stop, start + n)]]
            for start, stop in pairwise(self.first)
        ]


@dataclass(frozen=True)
class Rescorer(Merger):
    systems: tuple[str, ...]
    weights: tuple[float, ...]  # each system's in turn, then that of the length

    def nbest(self, outputs: Outputs, n: int) -> list[NBest]:
        union = _Union([outputs[name] for name in self.systems])
        return union.nbest(union.features @ self.weights, n)


def tune_rescorer(outputs: Outputs, answers: Sequence[Collection[str]]) -> tuple[Rescorer, float]:
    """The rescorer, and the share of lines that it gets right under cross-validation."""
    union = _Union(list(outputs.values()))
    lines = union.line.tolist()
    right = np.array([t in answers[line] for t, line in zip(union.texts, lines, strict=True)], bool)
    prior = np.array([1 / len(outputs), 1, 0] * len(outputs) + [0])

    def fitted(rows: np.ndarray) -> np.ndarray:
        return fit_weights(union.features[rows], union.line[rows], right[rows], prior)

    fold, scores = union.line * FOLDS // len(answers), np.zeros(len(lines))
    for k in range(FOLDS):
        scores[fold == k] = union.features[fold == k] @ fitted(fold != k)
    firsts = union.nbest(scores, 1)
    hits = sum(text in own for each, own in zip(firsts, answers, strict=True) for text, _ in each)
    return Rescorer(tuple(outputs), tuple(fitted(fold >= 0).tolist())), hits / len(answers)
