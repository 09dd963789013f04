"""From a corpus's training text to the pairs that training draws."""

from collections.abc import Sequence

import numpy as np

from jaxmt.data.copying import copying_lessons
from jaxmt.data.corpus import Parallel
from jaxmt.data.sequences import Pairs, Sequences, longest
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.spans import protect_pair

_CHUNK_LINES = 50_000
_CAP_SLACK = 10


def training_text(train: Parallel, *, placeholders: bool) -> tuple[list[str], list[str]]:
    """The sources and targets. With placeholders, lessons in copying them follow the corpus."""
    sources, targets = train.sources * len(train.references), sum(train.references, [])  # noqa: RUF017
    if placeholders:
        lessons = copying_lessons(sources, targets)
        for index, pair in enumerate(zip(sources, targets, strict=True)):
            sources[index], targets[index] = protect_pair(*pair)
        sources += [source for source, _ in lessons]
        targets += [target for _, target in lessons]
    return sources, targets


def encode_lines(pipeline: Pipeline, lines: Sequence[str]) -> Sequences:
    starts = range(0, len(lines), _CHUNK_LINES)
    return Sequences.join(pipeline.encode(lines[at : at + _CHUNK_LINES]) for at in starts)


def usable_pairs(
    sources: Sequence[Sequences], target: Sequences, max_length: int
) -> tuple[Pairs, str]:
    """The pairs fit to train on, and a sentence that counts those left out."""
    sides = [*sources, target]
    blank = np.any([side.lengths == 1 for side in sides], axis=0)
    overlong = ~blank & (longest(sides) - 1 > max_length)
    pairs = Pairs(tuple(sources), target, np.flatnonzero(~blank & ~overlong))
    return pairs, (
        f"{len(pairs.usable):,} training pairs; dropped {blank.sum():,} with a blank side "
        f"and {overlong.sum():,} over {max_length} tokens (data.max_length)."
    )


def fit_length_cap(pairs: Pairs) -> tuple[float, int]:
    """The a and b for which 999 in 1,000 targets have at most a * source tokens + b tokens."""
    source = pairs.sources[0].lengths[pairs.usable] - 1
    target = pairs.target.lengths[pairs.usable] - 1
    # Short lines say nothing about the slope, since b alone covers them.
    slope = max(
        np.quantile((target - _CAP_SLACK) / source, 0.999), 1.5 * target.sum() / source.sum()
    )
    return round(float(slope), 2), _CAP_SLACK


def fit_source_limit(pairs: Pairs) -> int:
    """The longest source of which the corpus has enough to learn from, with some allowance."""
    return max(32, int(1.25 * np.quantile(pairs.sources[0].lengths[pairs.usable], 0.995)))
