"""Length buckets: the few batch shapes that waste least padding on a corpus."""

from typing import NamedTuple

import numpy as np

NO_PAIR = -1  # fills a packed row's list of pairs
_CANDIDATE_LENGTHS = 40
_SOURCE_COST = 0.3  # of a source position, beside a target position with its vocabulary layer


class Bucket(NamedTuple):
    source_length: int
    target_length: int
    members: np.ndarray  # positions in the arrays of lengths; if packed, a list for each row

    def among(self, indices: np.ndarray) -> "Bucket":
        """The bucket, where its lengths were those of the pairs at `indices`."""
        members = np.where(self.members == NO_PAIR, NO_PAIR, indices[self.members])
        return self._replace(members=members)


def fit_buckets(source_lengths: np.ndarray, target_lengths: np.ndarray, count: int) -> list[Bucket]:
    """At most `count` nested shapes, smallest first. A pair goes in the first that holds it.

    Dynamic programming finds the chain of shapes with the least padded work.
    """
    sources, targets = _candidates(source_lengths), _candidates(target_lengths)
    histogram = np.zeros((len(sources), len(targets)))
    cells = np.searchsorted(sources, source_lengths), np.searchsorted(targets, target_lengths)
    np.add.at(histogram, cells, 1)
    held = histogram.cumsum(0).cumsum(1).ravel()
    source, target = (side.ravel() for side in np.meshgrid(sources, targets, indexing="ij"))
    work = _SOURCE_COST * source + target

    nested = (source[:, None] >= source) & (target[:, None] >= target)
    added = np.where(nested, (held[:, None] - held) * work[:, None], np.inf)
    least, inner = held * work, []
    for _ in range(count - 1):
        inner.append((added + least).argmin(1))
        least = (added + least).min(1)
    chain = [len(held) - 1]
    for choices in reversed(inner):
        chain.append(choices[chain[-1]])

    buckets, waiting = [], np.ones(len(source_lengths), bool)
    for shape in reversed(chain):
        fits = waiting & (source_lengths <= source[shape]) & (target_lengths <= target[shape])
        waiting &= ~fits
        if fits.any():
            tightest = int(source_lengths[fits].max()), int(target_lengths[fits].max())
            buckets.append(Bucket(*tightest, np.flatnonzero(fits)))
    return buckets


def _candidates(lengths: np.ndarray) -> np.ndarray:
    distinct = np.unique(lengths)
    if len(distinct) <= _CANDIDATE_LENGTHS:
        return distinct
    # Half follow the mass of the corpus, and half its tail.
    mass = np.linspace(0, 1, _CANDIDATE_LENGTHS // 2)
    levels = np.concatenate([mass, 1 - np.geomspace(0.05, 1e-5, _CANDIDATE_LENGTHS // 2)])
    return np.unique(np.quantile(lengths, levels, method="higher"))
