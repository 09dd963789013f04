"""Muon (Jordan et al. 2024), which orthogonalises the momentum of each hidden matrix.

optax has one, but its iteration keeps the gradients' float32, where ours can use bfloat16.
"""

from collections import defaultdict
from functools import partial

import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PyTree

from jaxmt.models.matmul import input_gradient, plain_matmul

_MOMENTUM = 0.9
_ITERATIONS, _QUINTIC = 5, (3.4445, -4.7750, 2.0315)
_ADAM_RMS = 0.2  # of a typical update, so that one learning rate serves both (Liu et al. 2025)


def scale_by_muon(dtype: DTypeLike) -> optax.GradientTransformation:
    """Muon's direction for a tree of matrices, with its matmuls in `dtype`."""
    return optax.chain(
        optax.trace(_MOMENTUM, nesterov=True),
        optax.stateless(lambda momenta, _: _directions(momenta, dtype)),
    )


def orthogonalized(
    x: Float[Array, "*group rows columns"], dtype: DTypeLike
) -> Float[Array, "*group rows columns"]:
    """x with its singular values taken near 1, by Newton-Schulz iteration. It had best be wide."""
    a, b, c = _QUINTIC

    def iterate(_: Array, x: Array) -> Array:
        gram = input_gradient(x, x).astype(dtype)  # x x'
        factor = a * jnp.eye(x.shape[-2]) + b * gram + c * plain_matmul(gram, gram)
        return plain_matmul(factor, x).astype(dtype)

    norm = jnp.linalg.norm(x, axis=(-2, -1), keepdims=True)
    return jax.lax.fori_loop(0, _ITERATIONS, iterate, (x / (norm + 1e-12)).astype(dtype))


def _directions(momenta: PyTree, dtype: DTypeLike) -> PyTree:
    """Orthogonalise each matrix. Those of one shape share a loop, which compiles once."""
    matrices, structure = jax.tree.flatten(momenta)
    wide = [x.mT if x.shape[-2] > x.shape[-1] else x for x in matrices]
    alike = defaultdict(list)
    for index, x in enumerate(wide):
        alike[x.shape].append(index)
    for shape, indices in alike.items():
        stacked = jnp.stack([wide[index] for index in indices])
        results = jax.lax.map(partial(orthogonalized, dtype=dtype), stacked).astype(jnp.float32)
        for index, x in zip(indices, results * _ADAM_RMS * shape[-1] ** 0.5, strict=True):
            matrices[index] = x if matrices[index].shape == shape else x.mT
    return jax.tree.unflatten(structure, matrices)
