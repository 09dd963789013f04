"""Sequence packing: several pairs in each row, so that one batch shape holds little padding."""

from collections.abc import Iterator

import numpy as np

from jaxmt.data.buckets import NO_PAIR, Bucket

_LEAST_WIDTH = 32  # narrower rows pack badly, and attention costs more in wider ones
_COMMON = 0.99  # of the pairs; the rest would widen every row, so they get a shape of their own
_LENGTH_STEPS = 64  # lengths are rounded up to this many steps, which bounds the work


def fit_rows(source_lengths: np.ndarray, target_lengths: np.ndarray, count: int) -> list[Bucket]:
    """Pack pairs into rows of at most `count` shapes. Each member is a row's list of pairs."""
    lengths = np.stack([source_lengths, target_lengths], 1)
    # Both sides of a row should fill up together.
    proportions = lengths.sum(0) / lengths.sum(0).max()
    widths = (lengths / proportions).max(1)
    common = max(_LEAST_WIDTH, np.quantile(widths, _COMMON, method="higher"))
    is_long = (widths > common) & (count > 1 and widths.max() > 1.5 * common)
    buckets = []
    for group in filter(len, map(np.flatnonzero, (~is_long, is_long))):
        shape = np.ceil(max(_LEAST_WIDTH, widths[group].max()) * proportions).astype(int)
        rows = pack(lengths[group], shape)
        buckets.append(Bucket(int(shape[0]), int(shape[1]), rows).among(group))
    return buckets


def pack(lengths: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Put each pair of lengths in a row with room for `shape`, and list each row's pairs.

    Pairs of equal lengths are interchangeable, so rows are filled from a histogram of the lengths
    (Krell et al. 2021), in a time that hardly depends on the corpus's size.
    """
    step = -(-shape // _LENGTH_STEPS)
    room, steps = shape // step, np.minimum(-(-lengths // step), shape // step)
    codes = np.ravel_multi_index(tuple(steps.T), room + 1)
    distinct, counts = np.unique(codes, return_counts=True)
    # Shuffled, so that the pairs of a row do not come from one part of the corpus.
    order = np.random.default_rng(0).permutation(len(codes))
    queue, fronts = order[np.argsort(codes[order], kind="stable")], counts.cumsum() - counts
    patterns = list(_patterns(np.stack(np.unravel_index(distinct, room + 1), 1), counts, room))
    size = sum(repeats for _, repeats in patterns), max(len(kinds) for kinds, _ in patterns)
    rows, first = np.full(size, NO_PAIR, np.int32), 0
    for kinds, repeats in patterns:
        for slot, kind in enumerate(kinds):
            rows[first : first + repeats, slot] = queue[fronts[kind] : fronts[kind] + repeats]
            fronts[kind] += repeats
        first += repeats
    return rows


def _patterns(
    lengths: np.ndarray, counts: np.ndarray, room: np.ndarray
) -> Iterator[tuple[list[int], int]]:
    """Yield the kinds of pair that fill a row, and how many rows are filled so."""
    counts, shares = counts.copy(), lengths / room
    while counts.any():
        free, left, kinds = room.copy(), counts.copy(), []
        while (fits := (left > 0) & (lengths <= free).all(1)).any():
            # The largest pair, measured along the room that is left, keeps the two sides level.
            kinds.append(int(np.where(fits, shares @ (free / room), -1).argmax()))
            free -= lengths[kinds[-1]]
            left[kinds[-1]] -= 1
        used = counts - left
        repeats = int((counts[kinds] // used[kinds]).min())
        counts -= repeats * used
        yield kinds, repeats
