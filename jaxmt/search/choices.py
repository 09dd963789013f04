"""How a step's hypotheses go on: the best continuations, or sampled ones."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int, UInt32

from jaxmt.search.rules import LogProbs, Scores
from jaxmt.search.top_k import blockwise_top_k
from jaxmt.text.vocabulary import EOS


class Position(NamedTuple):
    """Where each lane's search stands."""

    sentence: Int[Array, " lanes"]
    length: Int[Array, " lanes"]
    scores: Scores
    at_cap: Bool[Array, " lanes"]


class Choice(NamedTuple):
    """The next beam: each hypothesis's parent, last token and score."""

    parents: Int[Array, "lanes beam"]
    words: Int[Array, "lanes beam"]
    scores: Scores  # -inf where no hypothesis goes on
    may_end: Bool[Array, "#lanes #beam"]  # by parent


class Best(struct.PyTreeNode):
    """The best continuations of all the hypotheses."""

    def first_scores(self, beam: int) -> Float[Array, " beam"]:
        return jnp.full(beam, -jnp.inf).at[0].set(0)

    def __call__(self, log_probs: LogProbs, now: Position) -> Choice:
        lanes, beam, size = log_probs.shape
        # Ending is weighed apart from continuing.
        totals = jnp.where(jnp.arange(size) == EOS, -jnp.inf, log_probs + now.scores[..., None])
        scores, choices = blockwise_top_k(totals.reshape(lanes, -1), beam)
        return Choice(*jnp.divmod(choices, size), scores, jnp.ones((1, 1), bool))


class Sampled(struct.PyTreeNode):
    """Each hypothesis draws its own next token. Its score stays the model's log-probability."""

    seeds: UInt32[Array, " batch"]  # one for each sentence, so that batching changes no draw
    temperature: float
    top_k: int | None = struct.field(pytree_node=False)

    def first_scores(self, beam: int) -> Float[Array, " beam"]:
        return jnp.zeros(beam)

    def __call__(self, log_probs: LogProbs, now: Position) -> Choice:
        _, beam, size = log_probs.shape
        logits = log_probs / self.temperature
        if self.top_k and self.top_k < size:
            least = jax.lax.top_k(logits, self.top_k)[0][..., -1:]
            logits = jnp.where(logits >= least, logits, -jnp.inf)
        keys = jax.vmap(jax.random.key)(self.seeds.take(now.sentence, mode="clip"))
        words = jax.vmap(jax.random.categorical)(
            jax.vmap(jax.random.fold_in)(keys, now.length), logits
        )
        ends = (words == EOS) | now.at_cap[:, None]
        scores = now.scores + jnp.take_along_axis(log_probs, words[..., None], -1)[..., 0]
        parents = jnp.broadcast_to(jnp.arange(beam), words.shape)
        return Choice(parents, words, jnp.where(ends, -jnp.inf, scores), ends)
