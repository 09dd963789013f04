"""The Transformer's positional encodings."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxmt.config.architecture import TransformerConfig
from jaxmt.text.vocabulary import EOS, PAD


class Segments(NamedTuple):
    """Each token's sentence, in a row that may hold several, and its position in that sentence."""

    ids: Int[Array, "batch length"]
    positions: Int[Array, "batch length"]

    @classmethod
    def of(cls, tokens: Int[Array, "batch length"]) -> "Segments":
        """A sentence begins at any token, other than padding, that follows the end of one."""
        begins = jnp.pad(tokens[:, :-1] == EOS, ((0, 0), (1, 0))) & (tokens != PAD)
        columns = jnp.arange(tokens.shape[1])
        return cls(begins.cumsum(1), columns - jax.lax.cummax(columns * begins, axis=1))

    def mask(self, keys: "Segments") -> Bool[Array, "batch length keys"]:
        return self.ids[:, :, None] == keys.ids[:, None]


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
