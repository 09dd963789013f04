"""Global dot-product attention (Luong et al. 2015)."""

from typing import NamedTuple

import flax.linen as nn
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
        mask = jnp.expand_dims(self.mask, range(1, query.ndim - 1))
        weights = nn.softmax(jnp.where(mask, self.keys(query), IMPOSSIBLE))
        return self.values(weights), weights
