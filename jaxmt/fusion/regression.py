"""Closed-form maps between vectors that networks computed. Vectors are rows."""

import numpy as np
from scipy import linalg, stats

_RIDGE = 0.01  # of the mean variance
# Of whitened features, which keeps tanh close to linear. At full rank, tanh is the only loss.
_CONCAT_SCALE, _FULL_RANK_SCALE = 0.3, 0.15

Affine = tuple[np.ndarray, np.ndarray]


def least_squares(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """M with x M close to y."""
    return linalg.solve(_second_moment(x), x.T @ y / len(x), assume_a="pos")


def affine_least_squares(x: np.ndarray, y: np.ndarray) -> Affine:
    kernel = least_squares(x - x.mean(0), y - y.mean(0))
    return kernel, y.mean(0) - x.mean(0) @ kernel


def rotation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The orthogonal M that brings x M closest to y, means aside (Procrustes)."""
    return linalg.orthogonal_procrustes(x - x.mean(0), y - y.mean(0))[0]


def compose(first: Affine, second: Affine) -> Affine:
    return first[0] @ second[0], first[1] @ second[0] + second[1]


def low_rank_head(
    features: np.ndarray, head: Affine, counts: np.ndarray, rank: int
) -> tuple[Affine, Affine]:
    """Two layers, with tanh between and `rank` units, that come closest to `head` on `features`.

    Frequent words count for more, and a shift of all logits, which softmax ignores, for nothing.
    """
    kernel, bias = head
    mean = features.mean(0)
    root = linalg.cholesky(_second_moment(features - mean), lower=True)
    weights = np.sqrt(counts + 1.0)
    whitened = root.T @ ((kernel - (kernel @ weights)[:, None] / weights.sum()) * np.sqrt(weights))
    directions = linalg.eigh(whitened @ whitened.T)[1][:, ::-1][:, :rank]
    # A random rotation spreads the leading directions over all the units.
    directions = directions @ stats.ortho_group.rvs(rank, random_state=0)
    scale = _CONCAT_SCALE if rank < len(kernel) else _FULL_RANK_SCALE
    inner = scale * linalg.solve_triangular(root.T, directions)
    outer = directions.T @ root.T @ kernel / scale
    return (inner, -mean @ inner), (outer, mean @ kernel + bias)


def _second_moment(x: np.ndarray) -> np.ndarray:
    moment = (x.T @ x).astype(np.float64) / len(x)
    return moment + _RIDGE * moment.diagonal().mean() * np.eye(len(moment))
