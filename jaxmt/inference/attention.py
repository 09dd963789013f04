"""Where a model looked while it wrote given outputs."""

from collections.abc import Iterator, Sequence

import numpy as np

from jaxmt.data.sequences import Sequences
from jaxmt.search.batched import trace_lines
from jaxmt.search.directions import DirectedScorer

Ids = Sequence[Sequence[int]]

_ROWS = 8


def attention_maps(
    way: DirectedScorer, sources: Sequence[Ids], targets: Ids
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Each line's [target, source] attention and any members' weights, the ends included."""
    for first in range(0, len(targets), _ROWS):
        lines = range(first, min(first + _ROWS, len(targets)))
        # Repeating a line fills the batch, so that few shapes are compiled.
        rows = np.resize(lines, _ROWS)
        sides = [Sequences.of([side[row] for row in rows]) for side in (*sources, targets)]
        *read, written = way.in_direction(sides)
        for line, decoded in zip(lines, trace_lines(way.scorer, (*read,), written), strict=False):
            down, across = (_places(len(side[line]), way) for side in (targets, sources[0]))
            weights = decoded.member_weights
            shares = None if weights is None else np.asarray(weights)[down]
            yield np.asarray(decoded.attention, np.float32)[np.ix_(down, across)], shares


def _places(length: int, way: DirectedScorer) -> list[int]:
    """Where the network saw each token of a line, and then its end."""
    return [*range(length)[:: -1 if way.right_to_left else 1], length]
