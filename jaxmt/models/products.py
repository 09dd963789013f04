"""Matrix products in the weight's precision, with float32 results."""

import jax
import jax.numpy as jnp
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Array, Float


@jax.custom_vjp
def product(
    x: Float[Array, "*leading inputs"], weight: Float[Array, "*group inputs outputs"]
) -> Float[Array, "*leading outputs"]:
    """x @ weight. The weight's group axes, if it has any, are the first axes of x.

    Plain autodiff would run both backward products in float32.
    """
    return _contract("...ri,...io->...ro", x, weight)


def input_gradient(cotangent: Array, weight: Array) -> Array:
    """cotangent @ weight', in float32."""
    return _contract("...ro,...io->...ri", cotangent, weight)


def weight_gradient(x: Array, cotangent: Array, weight: Array) -> Array:
    """x' @ cotangent, in float32, summed over every leading axis that is not the weight's."""
    columns = _rows(x, weight).mT
    if jax.default_backend() == "cpu":
        # The CPU's bfloat16 kernels take only operands that are laid out by rows.
        columns = with_layout_constraint(columns, Layout(tuple(range(columns.ndim))))
    return product(columns, _rows(cotangent, weight))


def _rows(x: Array, weight: Array) -> Float[Array, "*group rows dim"]:
    return x.reshape(*weight.shape[:-2], -1, x.shape[-1]).astype(weight.dtype)


def _contract(subscripts: str, x: Array, weight: Array) -> Array:
    result = jnp.einsum(
        subscripts,
        _rows(x, weight),
        weight,
        preferred_element_type=jnp.float32,
        # Left to themselves, accelerators round float32 operands.
        precision="highest" if weight.dtype == jnp.float32 else None,
    )
    return result.reshape(*x.shape[:-1], -1)


def _forward(x: Array, weight: Array) -> tuple[Array, tuple[Array, Array]]:
    return product(x, weight), (x.astype(weight.dtype), weight)


def _backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, weight = saved
    gradient = weight_gradient(x, cotangent, weight)
    return input_gradient(cotangent, weight), gradient.astype(weight.dtype)


product.defvjp(_forward, _backward)
