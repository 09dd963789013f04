"""From a corpus's training text to the pairs that training draws."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

import numpy as np

from jaxmt.config.settings import DataConfig
from jaxmt.console import progress_task
from jaxmt.data.sequences import Pairs, Sequences, longest, sequence_writer
from jaxmt.data.training_sets import Pair, TrainingSet
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.training_pairs import protect_pair
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import BOS

_CHUNK_LINES = 50_000
_FEW_CHUNKS = 2  # that take less time to tokenise than workers take to start
_CAP_SLACK = 10


def even_sample(pairs: Iterable[Pair], most: int) -> list[Pair]:
    """Sample at most `most` pairs in one pass: every pair, every second, every fourth..."""
    sample, stride = list[Pair](), 1
    for index, pair in enumerate(pairs):
        if index % stride == 0:
            sample.append(pair)
            if len(sample) > most:
                sample, stride = sample[::2], 2 * stride
    return sample


def encode_lines(pipeline: Pipeline, lines: Sequence[str]) -> Sequences:
    starts = range(0, len(lines), _CHUNK_LINES)
    return Sequences.join(pipeline.encode(lines[at : at + _CHUNK_LINES]) for at in starts)


def encode_corpus(
    sets: Sequence[TrainingSet],
    augmented: list[Pair],
    pipelines: Sequence[Pipeline],
    folders: list[Path],
) -> None:
    """Write the ids that each pipeline gives, a chunk at a time, on every core.

    The last pipeline is the target's. Augmented pairs follow, with their placeholders in place.
    """
    from joblib import Parallel, delayed

    protect = pipelines[-1].placeholders
    chunks = ((chunk, protect, each.tagged) for each in sets for chunk in _chunks(each.pairs()))
    work = chain(chunks, [(augmented, False, False)])
    total, done = sum(each.size for each in sets) + len(augmented), 0
    is_large = total > _FEW_CHUNKS * _CHUNK_LINES
    workers = Parallel(-1 if is_large else 1, return_as="generator", batch_size=1)
    with ExitStack() as stack:
        writers = [stack.enter_context(sequence_writer(folder)) for folder in folders]
        update = stack.enter_context(progress_task("Encoding pairs", total))
        update(completed=0)
        for sides in workers(delayed(_encode_chunk)(pipelines, *each) for each in work):
            for write, side in zip(writers, sides, strict=True):
                write(side)
            update(completed=(done := done + len(sides[0])))


def _chunks(pairs: Iterator[Pair]) -> Iterator[list[Pair]]:
    return iter(lambda: list(islice(pairs, _CHUNK_LINES)), [])


def _encode_chunk(
    pipelines: Sequence[Pipeline], pairs: list[Pair], protect: bool, tagged: bool
) -> list[Sequences]:
    if protect:
        finder = SpanFinder.of(pipelines[0].language, pipelines[-1].language, pipelines[0].keep)
        pairs = [protect_pair(*pair, finder) for pair in pairs]
    sides = []
    for side in pipelines:
        ids = side.encode([pair[not side.is_source] for pair in pairs])
        if tagged and side.is_source:
            ids = [line and [BOS, *line] for line in ids]  # a blank stays one, to be dropped
        sides.append(Sequences.of(ids))
    return sides


def usable_pairs(
    sources: Sequence[Sequences], target: Sequences, config: DataConfig
) -> tuple[Pairs, str]:
    """The pairs fit to train on, and a sentence that counts those left out."""
    sides = [*sources, target]
    blank = np.any([side.lengths == 1 for side in sides], axis=0)
    overlong = longest(sides) - 1 > config.max_length
    limits = f"{config.max_length} tokens (data.max_length)"
    if config.max_target_length:
        overlong |= target.lengths - 1 > config.max_target_length
        limits += f" or {config.max_target_length} target tokens"
    overlong &= ~blank
    pairs = Pairs(tuple(sources), target, np.flatnonzero(~blank & ~overlong))
    return pairs, (
        f"{len(pairs.usable):,} training pairs; dropped {blank.sum():,} with a blank side "
        f"and {overlong.sum():,} over {limits}."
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
