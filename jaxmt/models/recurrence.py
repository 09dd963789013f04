"""A scan over time that forms its matrices' gradients once, after the loop.

Autodiff adds a thin outer product to every matrix's gradient at every step, which is bound by
memory. Here each step only writes its input and its output's cotangent on a tape, and one large
matmul over the whole tape gives the same gradient. The tape is the cotangent of a scanned input
that the forward pass never reads.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float, PyTree

from jaxmt.models.matmul import input_gradient, matmul, plain_matmul, weight_gradient
from jaxmt.runtime.hardware import this_device

State = TypeVar("State")
Tape = tuple[Array, Array]


class Matrix(struct.PyTreeNode):
    """A weight that stays the same at every step, and that each step multiplies by once."""

    weight: Float[Array, "*group inputs outputs"]
    tapes: list[Tape] | None = None

    def __call__(self, x: Float[Array, "*leading inputs"]) -> Float[Array, "*leading outputs"]:
        if self.tapes is None:
            return matmul(x, self.weight)
        # Popping makes a second use fail, where it would otherwise spoil the gradient.
        return _taped_matmul(x, self.weight, self.tapes.pop())


def recur(
    advance: Callable[[Any, State, Any], tuple[State, Any]],
    constants: PyTree,
    state: State,
    inputs: PyTree,
) -> tuple[State, Any]:
    """Scan `advance(constants, state, input)` over the first axis of `inputs`.

    Whatever a `Matrix` in `constants` multiplies must have the state's leading axes.
    """
    leaves, structure = jax.tree.flatten(constants, is_leaf=lambda leaf: isinstance(leaf, Matrix))
    leading = (len(jax.tree.leaves(inputs)[0]), *jax.tree.leaves(state)[0].shape[:-1])
    matrices = {at: leaf.weight for at, leaf in enumerate(leaves) if isinstance(leaf, Matrix)}
    tapes = {at: _blank_tape(weight, leading) for at, weight in matrices.items()}
    weights = jax.lax.stop_gradient(matrices)

    def step(state: State, scanned: tuple[Any, dict[int, Tape]]) -> tuple[State, Any]:
        step_inputs, tapes = scanned
        taped = [
            Matrix(weights[at], [tapes[at]]) if at in tapes else leaf
            for at, leaf in enumerate(leaves)
        ]
        return advance(jax.tree.unflatten(structure, taped), state, step_inputs)

    return jax.lax.scan(step, state, (inputs, tapes), unroll=this_device().unroll)


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _blank_tape(weight: Array, leading: tuple[int, ...]) -> Tape:
    inputs, outputs = (jnp.zeros((*leading, size), weight.dtype) for size in weight.shape[-2:])
    return inputs, outputs


def _read_tape(leading: tuple[int, ...], weight: Array, tape: Tape) -> tuple[Array]:
    inputs, cotangents = (jnp.moveaxis(side, 0, weight.ndim - 2) for side in tape)
    return (weight_gradient(inputs, cotangents, weight).astype(weight.dtype),)


_blank_tape.defvjp(lambda weight, leading: (_blank_tape(weight, leading), weight), _read_tape)


@jax.custom_vjp
def _taped_matmul(x: Array, weight: Array, tape: Tape) -> Array:
    return plain_matmul(x, weight)


def _write_tape(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, None, Tape]:
    x, weight = saved
    return input_gradient(cotangent, weight), None, (x, cotangent.astype(weight.dtype))


_taped_matmul.defvjp(
    lambda x, weight, tape: (plain_matmul(x, weight), (x.astype(weight.dtype), weight)),
    _write_tape,
)
