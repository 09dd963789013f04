"""Ranked candidates: what every system gives, and what evaluating and combining take."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol


class Hypothesis(NamedTuple):
    text: str
    score: float  # natural log; higher is better


NBest = list[Hypothesis]
"""The candidates for one line, best first."""


class System(Protocol):
    """Anything that turns lines of text into ranked candidates."""

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]: ...


def normalised(candidates: Sequence[tuple[str, float]]) -> NBest:
    """With their scores made log-probabilities among themselves."""
    best = max((score for _, score in candidates), default=0.0)
    total = best + math.log(sum(math.exp(score - best) for _, score in candidates) or 1)
    return [Hypothesis(text, score - total) for text, score in candidates]


def nbest_rows(lists: Iterable[NBest], first_line: int = 1) -> Iterator[str]:
    """Rows of `line<TAB>rank<TAB>score<TAB>text`, counted from 1."""
    for line, candidates in enumerate(lists, first_line):
        for rank, (text, score) in enumerate(candidates, 1):
            yield f"{line}\t{rank}\t{score:.6f}\t{text}"
