"""Ranked candidates: what every system gives, and what evaluating and combining take."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


class Hypothesis(NamedTuple):
    text: str
    score: float  # natural log; higher is better


NBest = list[Hypothesis]
"""The candidates for one line, best first."""


class System(Protocol):
    """Text in, n-best out: a translator, a transliterator, or a combination of systems."""

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        """Up to n candidates for each line. Lines that went wrong are reported in a notice."""
        ...


@runtime_checkable
class ListingSystem(System, Protocol):
    """A `System` that looks lines up in its training list, unless `nbest` gets `look_up=False`."""

    def is_listed(self, line: str) -> bool: ...


class LineResult(Protocol):
    """One line's candidates, and a sentence for each thing that went wrong with it."""

    @property
    def candidates(self) -> NBest: ...

    @property
    def warnings(self) -> Sequence[str]: ...


class ServableSystem(System, Protocol):
    """A `System` that also returns its warnings as data, as a server needs them."""

    def search(self, lines: Sequence[str], n: int) -> Sequence[LineResult]:
        """As `nbest`, but silent. A line that cannot be done has the one candidate ""."""
        ...


def normalised(candidates: Sequence[tuple[str, float]]) -> NBest:
    """The candidates, with their scores renormalised to log-probabilities that sum to 1."""
    best = max((score for _, score in candidates), default=0.0)
    total = best + math.log(sum(math.exp(score - best) for _, score in candidates) or 1)
    return [Hypothesis(text, score - total) for text, score in candidates]


def first_choices(lists: Sequence[NBest]) -> list[str]:
    return [candidates[0].text if candidates else "" for candidates in lists]
