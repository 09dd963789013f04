"""Scaled dot-product attention, by plain matmuls or by cuDNN's flash attention."""

from functools import cache

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxmt.models.logits import IMPOSSIBLE
from jaxmt.models.matmul import matmul
from jaxmt.runtime.hardware import this_device

Queries = Float[Array, "batch heads length head"]  # in float32
Keys = Float[Array, "batch heads keys head"]  # or values, in the matmuls' precision
Mask = Bool[Array, "#batch 1 #length keys"]
Weights = Float[Array, "batch heads length keys"]

_FLASH_LENGTH = 64  # fewer queries or keys, as in search, would leave the kernel's tiles empty
_FLASH_MULTIPLE = 8  # with a mask, its backward pass refuses odd lengths


def attend(queries: Queries, keys: Keys, values: Keys, mask: Mask) -> tuple[Queries, Weights]:
    """Attend by the device's best kernel. The weights cost nothing unless they are read."""
    mixed, weights = plain_attention(queries, keys, values, mask)
    flash = this_device().flash_attention and keys.dtype == jnp.bfloat16
    if flash and min(weights.shape[-2:]) >= _FLASH_LENGTH and _flash_compiles(keys.shape[-1]):
        mixed = flash_attention(queries, keys, values, mask)
    return mixed, weights


def plain_attention(
    queries: Queries, keys: Keys, values: Keys, mask: Mask
) -> tuple[Queries, Weights]:
    """weights @ values, and the weights, softmax(queries @ keys' / sqrt(head))."""
    scores = matmul(queries, keys.mT) * keys.shape[-1] ** -0.5
    weights = jax.nn.softmax(jnp.where(mask, scores, IMPOSSIBLE))
    return matmul(weights, values), weights


def flash_attention(queries: Queries, keys: Keys, values: Keys, mask: Mask) -> Queries:
    """The same by cuDNN, which keeps no matrix of weights for the backward pass."""
    length, size = queries.shape[2], keys.shape[2]
    spare = [(0, 0), (0, 0), (0, -length % _FLASH_MULTIPLE), (0, -size % _FLASH_MULTIPLE)]
    mask = jnp.pad(jnp.broadcast_to(mask, (len(mask), 1, length, size)), spare)
    mask |= ~mask.any(-1, keepdims=True)  # padding that sees nothing would overflow the softmax

    def by_position(x: Array) -> Array:
        spare = [(0, 0), (0, -x.shape[2] % _FLASH_MULTIPLE), (0, 0), (0, 0)]
        return jnp.pad(x.swapaxes(1, 2).astype(keys.dtype), spare)

    operands = by_position(queries), by_position(keys), by_position(values)
    mixed = jax.nn.dot_product_attention(*operands, mask=mask, implementation="cudnn")
    return mixed[:, :length].swapaxes(1, 2).astype(queries.dtype)


@cache
def _flash_compiles(head: int) -> bool:
    """Ask cuDNN, since the heads and gradients that it takes vary with its version and the GPU."""
    operand = jax.ShapeDtypeStruct((2, 2, _FLASH_LENGTH, head), jnp.bfloat16)
    mask = jax.ShapeDtypeStruct((2, 1, _FLASH_LENGTH, _FLASH_LENGTH), bool)
    gradient = jax.grad(lambda *operands: flash_attention(*operands).sum(), argnums=(0, 1, 2))
    try:
        jax.jit(gradient).lower(operand, operand, operand, mask).compile()
    except (RuntimeError, ValueError):
        return False
    return True
