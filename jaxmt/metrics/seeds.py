"""Comparing recipes that were each run with the same few seeds."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from jaxmt.metrics import bootstrap
from jaxmt.metrics.evaluation import Evaluation, Result, resampled_scores

Seeds = Sequence[Sequence[Result]]
"""For each seed, the systems whose mean stands for a recipe: usually one."""


class Comparison(NamedTuple):
    """A gain in the primary metric, and a test of it for each kind of chance."""

    gain: float
    p_seeds: float | None  # the paired t-test over seeds; None for one seed
    p_lines: float  # the paired bootstrap over test lines, of the mean over seeds


def compare(evaluation: Evaluation, recipe: Seeds, baseline: Seeds) -> Comparison:
    """Test one recipe against another. `evaluation` gives their test sets and their metric."""
    key = evaluation.primary

    def by_seed(seeds: Seeds) -> np.ndarray:
        return np.array([fmean(each.average[key].value for each in seed) for seed in seeds])

    ours, theirs = ([each for seed in seeds for each in seed] for seeds in (recipe, baseline))
    gains, differing = [], 0
    for on in evaluation.test_sets:
        lines = [result.statistics[on.name][key] for result in ours + theirs]
        scores = resampled_scores(evaluation.metrics[on.name][key], lines, on, resample=True)
        gains.append(scores[: len(ours)].mean(axis=0) - scores[len(ours) :].mean(axis=0))
        differing += int((np.array(lines) != lines[0]).any(axis=(0, 2)).sum())
    gain, *resampled = np.mean(gains, axis=0)
    p_lines = bootstrap.p_value(gain, np.array(resampled), differing) if gain else 1.0
    return Comparison(float(gain), paired_t_test(by_seed(recipe) - by_seed(baseline)), p_lines)


def paired_t_test(differences: np.ndarray) -> float | None:
    """The two-sided p of a mean difference. None if the seeds show no spread to judge it by."""
    from scipy.special import stdtr  # slow to import

    if len(differences) < 2 or np.ptp(differences) < 1e-9:
        return None
    t = differences.mean() / differences.std(ddof=1) * len(differences) ** 0.5
    return float(2 * stdtr(len(differences) - 1, -abs(t)))
