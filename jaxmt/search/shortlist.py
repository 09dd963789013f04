"""Scoring only a line's shortlist, which spares most of the output layer.

The search then knows a token by its place in the line's list. No line sees another's list.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float, Int, PyTree

from jaxmt.data.shortlist import Shortlist
from jaxmt.models.logits import IMPOSSIBLE
from jaxmt.models.matmul import matmul, plain_matmul
from jaxmt.models.seq2seq import Decoded, Sources, Tokens
from jaxmt.search.scorers import ModelScorer
from jaxmt.text.vocabulary import PAD


class OutputPart(NamedTuple):
    """Some tokens' part of the output layer."""

    ids: Int[Array, "*lines tokens"]
    kernel: Float[Array, "*lines dim tokens"]
    bias: Float[Array, "*lines tokens"]


class ShortlistScorer(struct.PyTreeNode):
    """A model whose probability is shared among the frequent tokens and each line's own."""

    model: ModelScorer
    shortlist: Shortlist  # by the first source pipeline
    frequent: OutputPart

    @classmethod
    def of(cls, model: ModelScorer, shortlist: Shortlist) -> "ShortlistScorer":
        return cls(model, jax.device_put(shortlist), _output_part(model, shortlist.frequent))

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        memory, state = self.model.start(sources, steps)
        own = _output_part(self.model, self.shortlist.own_tokens(sources[0]))
        counts = jax.vmap(self._is_first)(own.ids) & (own.ids != PAD)
        return (memory, own._replace(bias=jnp.where(counts, own.bias, IMPOSSIBLE))), state

    def step(self, memory: PyTree, state: PyTree, tokens: Array) -> tuple[PyTree, Array]:
        (memory, own), frequent, network = memory, self.frequent, self.model.bound
        lists = jnp.concatenate([jnp.tile(frequent.ids, (len(tokens), 1)), own.ids], 1)
        state, decoded = network.step(memory, state, jnp.take_along_axis(lists, tokens, 1))
        inputs = network.logits(decoded.features).inputs
        logits = [
            plain_matmul(inputs, frequent.kernel) + frequent.bias,
            matmul(inputs, own.kernel) + own.bias[:, None],
        ]
        return state, jax.nn.log_softmax(jnp.concatenate(logits, -1))

    def force(self, sources: Sources, targets: Tokens) -> tuple[Array, Decoded]:
        """Given targets need the whole vocabulary."""
        return self.model.force(sources, targets)

    def _is_first(self, ids: Int[Array, " tokens"]) -> Array:
        places = jnp.arange(len(ids))
        return jnp.full(self.model.network.target_size, len(ids)).at[ids].min(places)[ids] == places


@jax.jit
def _output_part(model: ModelScorer, ids: Array) -> OutputPart:
    logits = model.bound.logits(jnp.zeros((1, model.network.config.feature_dim)))
    return OutputPart(ids, logits.kernel.T[ids].mT, logits.bias[ids])
