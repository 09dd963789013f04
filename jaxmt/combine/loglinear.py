"""Weights for a log-linear ranking of n-best lists, by maximum likelihood of the right answers."""

import numpy as np
from jaxtyping import Bool, Float, Int

RIDGE = 1.0


def log_softmax(
    scores: Float[np.ndarray, "candidates"], line: Int[np.ndarray, "candidates"]
) -> Float[np.ndarray, "candidates"]:
    """Log-softmax within each line, whose candidates lie together."""
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    sizes = np.diff(starts, append=len(line))
    shifted = scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)
    return shifted - np.repeat(np.log(np.add.reduceat(np.exp(shifted), starts)), sizes)


def fit_weights(
    features: Float[np.ndarray, "candidates features"],
    line: Int[np.ndarray, "candidates"],
    right: Bool[np.ndarray, "candidates"],
    prior: Float[np.ndarray, "features"],
) -> Float[np.ndarray, "features"]:
    """Fit the weights, with a ridge penalty around `prior`, on lines that have a right answer."""
    from scipy.optimize import minimize  # slow to import, and applying weights needs none of it

    usable = np.isin(line, line[right])
    features, line, right = features[usable], line[usable], right[usable]
    if not len(line):
        return prior
    scale = features.std(0) + 1e-3

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled / scale
        among_all = log_softmax(features @ weights, line)
        among_right = log_softmax(among_all[right], line[right])
        errors = np.exp(among_all)
        errors[right] -= np.exp(among_right)
        cross_entropy = np.exp(among_right) @ (among_right - among_all[right])
        penalty = RIDGE * np.square(weights - prior).sum() / 2
        return cross_entropy + penalty, (errors @ features + RIDGE * (weights - prior)) / scale

    return minimize(loss, prior * scale, jac=True, method="L-BFGS-B", tol=1e-6).x / scale
