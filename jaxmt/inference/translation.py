"""A line's translation, put together from those of its parts, and the notices about it."""

import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxmt.console import notice_lines
from jaxmt.inference.postprocessing import Finished
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import Hypothesis, NBest
from jaxmt.terms.words import Word

FAULTS = {
    "capped": "Cut short by the length cap",
    "loop": "The model repeats itself",
    "empty": "The model wrote nothing",
    "short": "The translation is far shorter than its source",
    "misplaced": "The model left out a number, a term or the like, so its place is a guess",
    "invented": "The translation has a number that its source lacks",
    "unknown": "The source has a character that the model's vocabulary lacks",
}


class Translation(NamedTuple):
    """A line's candidates, what could not be mended in the best, and its attention if asked for."""

    candidates: NBest
    faults: tuple[str, ...] = ()  # keys of FAULTS
    traces: tuple[Trace, ...] = ()  # one for each sentence

    @property
    def warnings(self) -> list[str]:
        return [f"{FAULTS[fault]}." for fault in self.faults]


def assemble(
    parts: Sequence[Finished], n: int, join: Callable[[list[list[Word]]], str]
) -> Translation:
    """The n best ways to choose a candidate of each part. Their scores add."""
    if len(parts) == 1 == len(parts[0].candidates):
        [(words, score)], faults, traces = parts[0]
        return Translation([Hypothesis(join([words]), score)], faults, traces)
    # A choice is a linked list, so that a line of many parts is not copied at each of them.
    best: list[tuple[float, tuple]] = [(0.0, ())]
    for part in parts:
        options = [
            (total + score, (chosen, words))
            for total, chosen in best
            for words, score in part.candidates
        ]
        best = heapq.nlargest(n, options, key=lambda option: option[0])
    return Translation(
        [Hypothesis(join(_unlinked(chosen)), score) for score, chosen in best],
        tuple(dict.fromkeys(fault for part in parts for fault in part.faults)),
        tuple(trace for part in parts for trace in part.traces),
    )


def report_faults(translations: Sequence[Translation], first_line: int = 1) -> None:
    """Print a notice for each kind of fault, with the lines that have it."""
    faulty = [(at, one.faults) for at, one in enumerate(translations, first_line) if one.faults]
    for fault, message in FAULTS.items():
        notice_lines(message, [at for at, faults in faulty if fault in faults])


def _unlinked(chosen: tuple) -> list[list[Word]]:
    parts = []
    while chosen:
        chosen, words = chosen
        parts.append(words)
    return parts[::-1]
