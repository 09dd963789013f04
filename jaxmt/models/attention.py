"""A recurrent decoder's attention: by dot product (Luong et al. 2015), or additive."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from jaxmt.models.logits import IMPOSSIBLE
from jaxmt.models.recurrence import Matrix


class Memory(NamedTuple):
    """A source as the decoder sees it. Keys and values are projected once, before the loop."""

    keys: Matrix
    values: Matrix
    mask: Bool[Array, "batch source"]

    @classmethod
    def of(
        cls,
        keys: Float[Array, "batch source query"],
        values: Float[Array, "batch source dim"],
        mask: Bool[Array, "batch source"],
        dtype: DTypeLike,
    ) -> "Memory":
        return cls(Matrix(keys.mT.astype(dtype)), Matrix(values.astype(dtype)), mask)

    def attend(
        self, query: Float[Array, "batch *beam query"]
    ) -> tuple[Float[Array, "batch *beam dim"], Float[Array, "batch *beam source"]]:
        """The context, sum_s a_s v_s, and its weights, a = softmax_s(k_s . query)."""
        return _weighted(self.values, self.keys(query), self.mask)


class AdditiveMemory(NamedTuple):
    """The same, for the additive attention of Bahdanau et al. (2015)."""

    keys: Float[Array, "batch source attention"]
    values: Matrix
    mask: Bool[Array, "batch source"]

    def attend(
        self, query: Float[Array, "batch *beam attention"], energy: Float[Array, " attention"]
    ) -> tuple[Float[Array, "batch *beam dim"], Float[Array, "batch *beam source"]]:
        """The context and its weights, a = softmax_s(energy . tanh(k_s + query))."""
        keys = jnp.expand_dims(self.keys, range(1, query.ndim - 1))
        return _weighted(self.values, _additive_scores(keys, query, energy), self.mask)


@jax.checkpoint  # else every step would store a vector for every source position
def _additive_scores(keys: Array, query: Array, energy: Array) -> Array:
    return (jnp.tanh(keys + query[..., None, :]) * energy).sum(-1)


def _weighted(values: Matrix, scores: Array, mask: Array) -> tuple[Array, Array]:
    mask = jnp.expand_dims(mask, range(1, scores.ndim - 1))
    weights = nn.softmax(jnp.where(mask, scores, IMPOSSIBLE))
    return values(weights), weights
