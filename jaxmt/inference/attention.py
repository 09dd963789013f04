"""Where a model looked while it wrote given outputs."""

from collections.abc import Iterator, Sequence

import numpy as np

from jaxmt.data.sequences import Sequences
from jaxmt.search.batched import trace_lines
from jaxmt.search.scorers import Scorer

Ids = Sequence[Sequence[int]]

_ROWS = 8


def attention_maps(
    scorer: Scorer, sources: Sequence[Ids], targets: Ids
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Each line's [target, source] attention and any members' weights, the ends included."""
    for first in range(0, len(targets), _ROWS):
        lines = range(first, min(first + _ROWS, len(targets)))
        # Repeating a line fills the batch, so that few shapes are compiled.
        rows = np.resize(lines, _ROWS)
        *read, written = (Sequences.of([side[row] for row in rows]) for side in (*sources, targets))
        for line, decoded in zip(lines, trace_lines(scorer, tuple(read), written), strict=False):
            height, width = len(targets[line]) + 1, len(sources[0][line]) + 1
            weights = decoded.member_weights
            shares = None if weights is None else np.asarray(weights)[:height]
            yield np.asarray(decoded.attention, np.float32)[:height, :width], shares
