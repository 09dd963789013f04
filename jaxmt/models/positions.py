"""The Transformer's positional encodings."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxmt.config.architecture import TransformerConfig


class PositionalEncoding(nn.Module):
    """A learned vector for each position, or sines and then cosines of falling rates."""

    config: TransformerConfig

    @nn.compact
    def __call__(self, positions: Int[Array, "*batch"]) -> Float[Array, "*batch dim"]:
        kind, dim = self.config.positions, self.config.dim
        if kind == "learned":
            shape = self.config.max_positions, dim
            table = self.param("table", nn.initializers.normal(0.02), shape)
            return jnp.take(table, positions, axis=0, mode="clip")
        first = 2 if kind == "fairseq" else 0  # fairseq counts from one past its padding id
        rates = np.geomspace(1, 1e-4, dim // 2, endpoint=kind == "fairseq")
        angles = (positions[..., None] + first) * rates
        return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], -1)
