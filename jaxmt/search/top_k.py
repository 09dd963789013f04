"""An exact top-k over a very long axis."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxmt.models.layers import VOCABULARY_BLOCK


def blockwise_top_k(
    scores: Float[Array, "batch candidates"], k: int
) -> tuple[Float[Array, "batch k"], Int[Array, "batch k"]]:
    """`lax.top_k`, in two small stages: the k best lie in the k blocks with the best maxima."""
    blocks = scores.reshape(len(scores), -1, VOCABULARY_BLOCK)
    _, best_blocks = jax.lax.top_k(blocks.max(-1), min(k, blocks.shape[1]))
    shortlist = jnp.take_along_axis(blocks, best_blocks[..., None], axis=1)
    values, places = jax.lax.top_k(shortlist.reshape(len(scores), -1), k)
    block = jnp.take_along_axis(best_blocks, places // VOCABULARY_BLOCK, axis=1)
    return values, block * VOCABULARY_BLOCK + places % VOCABULARY_BLOCK
