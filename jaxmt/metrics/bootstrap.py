"""Confidence intervals and paired tests by resampling lines (Koehn 2004).

The draws are those of `sacrebleu --paired-bs`, so its figures can be checked against these.
"""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 1000
SEED = 12345
_DRAWS_AT_ONCE = 100


def resampled_sums(statistics: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each [lines, k] array summed over the same resampled test sets: [RESAMPLES, k]."""
    joined = np.hstack(statistics, dtype=float)
    lines = len(joined)
    generator = np.random.default_rng(SEED)
    sums = []
    for _ in range(RESAMPLES // _DRAWS_AT_ONCE):
        draws = generator.integers(lines, size=(_DRAWS_AT_ONCE, lines))
        times_drawn = np.array([np.bincount(draw, minlength=lines) for draw in draws], float)
        sums.append(times_drawn @ joined)
    return np.hsplit(np.vstack(sums), np.cumsum([each.shape[1] for each in statistics])[:-1])


def margin(resampled: np.ndarray) -> float:
    """Half the width of the 95% interval."""
    ordered, tail = np.sort(resampled), len(resampled) // 40
    return float(ordered[-tail - 1] - ordered[tail]) / 2


def p_value(gain: float, resampled_gains: np.ndarray, differing_lines: int) -> float:
    """How often resampling alone moves the difference by as much as was seen.

    Resampling is overconfident when few lines differ, so p is at least the chance of winning
    every one of them by the toss of a coin.
    """
    sizes = np.abs(resampled_gains)
    as_large = int((sizes - sizes.mean() > abs(gain)).sum())
    return max((as_large + 1) / (len(sizes) + 1), 0.5**differing_lines)
