"""The edits of translation edit rate: insertions, deletions, substitutions and block shifts.

The greedy search for shifts keeps Tercom's limits and tie-breaks, so edit counts are sacrebleu's.
"""

import numpy as np

from jaxmt.io.cache import cached_njit

UNLINKED = -1
MAX_BLOCK = 10
MAX_DISTANCE = 50
MAX_TRIALS = 1000
BAND = 25
_FAR = 1 << 28


def ter(words: np.ndarray, backbone: np.ndarray) -> tuple[int, np.ndarray]:
    """The fewest edits found that turn `words` into `backbone`, and the links they imply."""
    costs = np.full((len(words) + 1, len(backbone) + 1), _FAR, np.int32)
    costs[0] = np.arange(len(backbone) + 1)
    scratch = costs.copy()
    origins, shifts, trials = np.arange(len(words)), 0, 0
    while True:
        current = words[origins]
        edits = _distance(current, backbone, 0, costs, costs)
        links, after = np.full(len(words), UNLINKED), np.zeros(len(backbone) + 1, np.int64)
        _trace(current, backbone, costs, links, after)
        gain, start, length, to, trials = _best_shift(
            current, backbone, links, after, costs, scratch, current.copy(), trials
        )
        if gain <= 0 or trials >= MAX_TRIALS:
            return shifts + edits, links[np.argsort(origins)]
        _shift(origins.copy(), start, length, to, origins)
        shifts += 1


@cached_njit(nogil=True)
def _distance(
    words: np.ndarray, backbone: np.ndarray, same: int, known: np.ndarray, costs: np.ndarray
) -> int:
    """Banded edit distance into `costs`, reusing the rows of `known` for `same` leading words."""
    size = len(backbone)
    slope = size / max(len(words), 1)
    band = int(np.ceil(slope / 2 + BAND)) if slope / 2 > BAND else BAND
    above = known[same]
    for j in range(same + 1, len(words) + 1):
        row, word, middle = costs[j], words[j - 1], int(j * slope)
        low = max(0, middle - band)
        high = size + 1 if j == len(words) else min(size + 1, middle + band)
        left = _FAR
        if low == 0:
            left = row[0] = above[0] + 1
        for i in range(max(low, 1), high):
            left = min(left + 1, min(above[i] + 1, above[i - 1] + (word != backbone[i - 1])))
            row[i] = left
        above = row
    return above[size]


@cached_njit(nogil=True)
def _trace(
    words: np.ndarray, backbone: np.ndarray, costs: np.ndarray, links: np.ndarray, after: np.ndarray
) -> None:
    """Fills `links`, and `after[i]`: the words used up by the first i backbone tokens."""
    j, i = len(words), len(backbone)
    while i > 0:
        after[i] = j
        if j > 0 and costs[j, i] == costs[j - 1, i - 1] + (words[j - 1] != backbone[i - 1]):
            j, i = j - 1, i - 1
            links[j] = i
        elif j > 0 and costs[j, i] == costs[j - 1, i] + 1:
            j -= 1
        else:
            i -= 1


@cached_njit(nogil=True)
def _best_shift(
    words: np.ndarray,
    backbone: np.ndarray,
    links: np.ndarray,
    after: np.ndarray,
    costs: np.ndarray,
    scratch: np.ndarray,
    shifted: np.ndarray,
    trials: int,
) -> tuple[int, int, int, int, int]:
    """Tries to move each misplaced block to where the backbone has the same words."""
    best = (0, 0, 0, 0)  # the largest gain, then the longest block, then the earliest
    for start in range(len(words)):
        for at in range(max(0, start - MAX_DISTANCE), min(len(backbone), start + MAX_DISTANCE + 1)):
            misplaced = wanted = False
            for length in range(1, min(MAX_BLOCK, len(words) - start, len(backbone) - at) + 1):
                j, i = start + length - 1, at + length - 1
                if words[j] != backbone[i]:
                    break
                misplaced |= links[j] == UNLINKED or backbone[links[j]] != words[j]
                facing = after[i + 1] - 1
                wanted |= facing < 0 or links[facing] != i or words[facing] != backbone[i]
                if not (misplaced and wanted) or start < after[at + 1] <= start + length:
                    continue
                for place in range(at, at + length + 1):
                    to = after[place]
                    if place > at and to == after[place - 1]:
                        continue
                    _shift(words, start, length, to, shifted)
                    edits = _distance(shifted, backbone, min(start, to), costs, scratch)
                    trial = (costs[-1, -1] - edits, length, -start, -to)
                    if trial > best:
                        best = trial
                    trials += 1
                if trials >= MAX_TRIALS:
                    return 0, 0, 0, 0, trials
    return best[0], -best[2], best[1], -best[3], trials


@cached_njit(nogil=True)
def _shift(items: np.ndarray, start: int, length: int, to: int, out: np.ndarray) -> None:
    """Writes `items` to `out`, with a block moved to stand before index `to`."""
    lands = to - length if to > start + length else min(to, len(items) - length)
    for k in range(len(items)):
        if lands <= k < lands + length:
            out[k] = items[start + k - lands]
        else:
            other = k if k < lands else k - length
            out[k] = items[other if other < start else other + length]
