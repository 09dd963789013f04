"""Reading a source in one or both directions, in one scan, with any recurrent cell."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxmt.models.matmul import matmul
from jaxmt.models.recurrence import recur

State = tuple[Float[Array, "directions batch dim"], ...]  # the first part is the cell's output
FORWARD, BACKWARD = 1, -1


def scan_directions(
    directions: tuple[int, ...],
    cell: Callable[[Any, State, Array], State],
    matrices: PyTree,
    first: State,
    kernel: Float[Array, "directions inputs gates"],
    x: Float[Array, "source batch inputs"],
    mask: Bool[Array, "source batch"],
) -> tuple[Float[Array, "source batch context"], State]:
    """Scan `cell(matrices, state, x @ kernel)` in each direction, skipping padding.

    Gives the directions' outputs side by side, and the final state.
    """

    def advance(matrices: PyTree, state: State, inputs: tuple[Array, Array]) -> tuple[State, Array]:
        projected, real = inputs
        new = cell(matrices, state, projected)
        return tuple(jnp.where(real, *parts) for parts in zip(new, state, strict=True)), new[0]

    projected = jnp.stack([matmul(x[::d], kernel[at]) for at, d in enumerate(directions)], 1)
    real = jnp.stack([mask[::d, :, None] for d in directions], 1)
    final, outputs = recur(advance, matrices, first, (projected, real))
    return jnp.concatenate([outputs[::d, at] for at, d in enumerate(directions)], -1), final
