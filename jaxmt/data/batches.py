"""Training batches. Each is a pure function of the seed and the step, so a run resumes exactly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxmt.config.settings import TrainConfig
from jaxmt.data.buckets import Bucket, fit_buckets
from jaxmt.data.packing import fit_rows
from jaxmt.data.sequences import Pairs, Sequences

_ROW_MULTIPLE = 8  # suits matrix units, and divides evenly over up to eight devices


class Batch(NamedTuple):
    """The padded token ids of one training step."""

    sources: tuple[np.ndarray, ...]  # [rows, length] for each source pipeline
    targets: np.ndarray
    seeds: np.ndarray  # of each row's dropout

    def shard(self, devices: int) -> "Batch":
        """Split the rows over a new device axis, round-robin, so that padding spreads evenly."""

        def split(array: np.ndarray) -> np.ndarray:
            return array.reshape(-1, devices, *array.shape[1:]).swapaxes(0, 1)

        return Batch(tuple(map(split, self.sources)), split(self.targets), split(self.seeds))


class Batches:
    """One host's share of every batch, with rows that divide into `parts`.

    Which pairs share a batch does not depend on the number of parts or of hosts.
    """

    def __init__(
        self, pairs: Pairs, config: TrainConfig, parts: int = 1, host: int = 0, hosts: int = 1
    ) -> None:
        self._pairs, self._config = pairs, config
        self._share, self._multiple = slice(host, None, hosts), parts * hosts
        lengths = pairs.source_lengths[pairs.usable], pairs.target.lengths[pairs.usable]
        fit = fit_rows if config.pack else fit_buckets
        self.buckets = [bucket.among(pairs.usable) for bucket in fit(*lengths, config.buckets)]
        self.per_epoch = sum(map(self._count, self.buckets))

    def examples(self) -> list[Batch]:
        """A batch of each shape, the one with most target positions first."""
        batches = [self._batch(b, b.members[: self._rows(b)], step=0) for b in self.buckets]
        return sorted(batches, key=lambda batch: -batch.targets.size)

    def starting_at(self, step: int) -> Iterator[Batch]:
        """Yield the batch of `step`, and those of all later steps."""
        while True:
            epoch, position = divmod(step, self.per_epoch)
            for bucket, indices in self._shuffled(epoch)[position:]:
                yield self._batch(bucket, indices, step)
                step += 1

    def _shuffled(self, epoch: int) -> list[tuple[Bucket, np.ndarray]]:
        random = np.random.default_rng([self._config.seed, 0, epoch])
        batches = [
            (bucket, indices)
            for bucket in self.buckets
            for indices in np.array_split(random.permutation(bucket.members), self._count(bucket))
        ]
        return [batches[index] for index in random.permutation(len(batches))]

    def _rows(self, bucket: Bucket) -> int:
        rows = self._config.batch_tokens // max(bucket.source_length, bucket.target_length)
        if rows >= 2 * _ROW_MULTIPLE:
            rows -= rows % _ROW_MULTIPLE
        return min(self._config.batch_sentences or max(rows, 1), len(bucket.members))

    def _count(self, bucket: Bucket) -> int:
        return -(-len(bucket.members) // self._rows(bucket))

    def _batch(self, bucket: Bucket, indices: np.ndarray, step: int) -> Batch:
        all_rows = -(-self._rows(bucket) // self._multiple) * self._multiple
        random = np.random.default_rng([self._config.seed, 1, step])
        seeds = random.integers(2**32, size=all_rows, dtype=np.uint32)[self._share]
        indices, rows = indices[self._share], len(seeds)
        fill = Sequences.pack if self._config.pack else Sequences.pad
        return Batch(
            tuple(fill(side, indices, rows, bucket.source_length) for side in self._pairs.sources),
            fill(self._pairs.target, indices, rows, bucket.target_length),
            seeds,
        )
