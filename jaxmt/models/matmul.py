"""Matrix multiplication in the weight's precision, with float32 results."""

import jax
import jax.numpy as jnp
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Array, Float

from jaxmt.runtime.hardware import this_device

_FEW_ROWS, _CPU_VECTOR = 48, 8


@jax.custom_vjp
def matmul(
    x: Float[Array, "*leading inputs"], weight: Float[Array, "*group inputs outputs"]
) -> Float[Array, "*leading outputs"]:
    """x @ weight. The weight's group axes, if it has any, are the first axes of x.

    Plain autodiff would run both backward matmuls in float32.
    """
    rows = _rows(x, weight)
    if this_device().repacks_operands and weight.dtype == jnp.float32:
        if rows.ndim == 2 and 1 < len(rows) <= _FEW_ROWS:
            return _weight_first(rows, weight).reshape(*x.shape[:-1], -1)
    elif this_device().repacks_operands and rows.shape[-2] == 1:
        # One row would miss the bfloat16 kernel, and so be slower and round otherwise.
        doubled = jax.lax.optimization_barrier(plain_matmul(rows.repeat(2, -2), weight))
        return doubled[..., 0, :].reshape(*x.shape[:-1], -1)
    return plain_matmul(x, weight)


def plain_matmul(x: Array, weight: Array) -> Array:
    """x @ weight, for training, whose weights change too often to be kept by columns."""
    return _contract("...ri,...io->...ro", x, weight)


def input_gradient(cotangent: Array, weight: Array) -> Array:
    """cotangent @ weight', in float32."""
    return _contract("...ro,...io->...ri", cotangent, weight)


def weight_gradient(x: Array, cotangent: Array, weight: Array) -> Array:
    """x' @ cotangent, in float32, summed over every leading axis that is not the weight's."""
    columns = _rows(x, weight).mT
    if this_device().repacks_operands:
        # The CPU's bfloat16 kernels take only operands that are laid out by rows.
        columns = with_layout_constraint(columns, Layout(tuple(range(columns.ndim))))
    return plain_matmul(columns, _rows(cotangent, weight))


def _rows(x: Array, weight: Array) -> Float[Array, "*group rows dim"]:
    return x.reshape(*weight.shape[:-2], -1, x.shape[-1]).astype(weight.dtype)


def _contract(subscripts: str, x: Array, weight: Array) -> Array:
    return _einsum(subscripts, _rows(x, weight), weight).reshape(*x.shape[:-1], -1)


def _weight_first(rows: Float[Array, "rows inputs"], weight: Array) -> Float[Array, "rows outputs"]:
    """(weight' @ rows')'. A CPU repacks a matmul's second operand, which had better be small."""
    keep_order = jax.lax.optimization_barrier
    columns = jnp.pad(rows, ((0, -len(rows) % _CPU_VECTOR), (0, 0))).T
    return keep_order(_einsum("oi,ir->or", weight.T, keep_order(columns))).T[: len(rows)]


def _einsum(subscripts: str, first: Array, second: Array) -> Array:
    return jnp.einsum(
        subscripts,
        first,
        second,
        preferred_element_type=jnp.float32,
        # Left to themselves, accelerators round float32 operands.
        precision="highest" if first.dtype == jnp.float32 else None,
    )


def _forward(x: Array, weight: Array) -> tuple[Array, tuple[Array, Array]]:
    return plain_matmul(x, weight), (x.astype(weight.dtype), weight)


def _backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, weight = saved
    gradient = weight_gradient(x, cotangent, weight)
    return input_gradient(cotangent, weight), gradient.astype(weight.dtype)


matmul.defvjp(_forward, _backward)
