"""What every translator network offers to training and to search."""

from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, PyTree

from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.logits import Features, Logits
from jaxmt.models.recurrence import recur
from jaxmt.models.roles import roles_of
from jaxmt.text.vocabulary import EOS

Tokens = Int[Array, "batch length"]  # in search, the beam stands where the length does
Sources = tuple[Tokens, ...]  # the same sentences through each source pipeline


class Decoded(NamedTuple):
    """What a decoder gives at each target position. Under jit, unread fields cost nothing."""

    features: Features
    query: Float[Array, "*positions state"]  # the decoder's state, before attention
    attention: Float[Array, "*positions source"]
    member_weights: Float[Array, "*positions members"] | None = None


class KVCache(NamedTuple):
    """A decoder's past keys and values, which search leaves in place, even between sentences.

    They are too large to move with the hypotheses, so the rest of the state says what to read.
    """

    entries: PyTree  # [batch, heads, *beam, ...]


def is_kv_cache(part: PyTree) -> bool:
    return isinstance(part, KVCache)


def with_beam(state: PyTree, beam: int) -> PyTree:
    """A first state, repeated for each hypothesis."""

    def repeated(part: PyTree) -> PyTree:
        axis = 2 if is_kv_cache(part) else 1
        return jax.tree.map(lambda x: jnp.expand_dims(x, axis).repeat(beam, axis), part)

    return jax.tree.map(repeated, state, is_leaf=is_kv_cache)


def shifted(targets: Tokens) -> Tokens:
    """The decoder's inputs: the end-of-sentence id, then each target but the last."""
    return jnp.pad(targets[:, :-1], ((0, 0), (1, 0)), constant_values=EOS)


class Side(nn.Module):
    """An encoder or a decoder."""

    config: Any
    vocabulary_size: int
    dtype: DTypeLike


class Seq2Seq(nn.Module):
    """A translator's network: all that the trainer and the search know of any architecture."""

    config: Any
    target_size: int
    dtype: DTypeLike

    @property
    def reads_packed_rows(self) -> bool:
        """Whether `decode` keeps apart the sentences of a row that holds several."""
        return False

    @nn.nowrap
    def roles(self, params: PyTree) -> PyTree:
        """The `Role` of each of its weights."""
        return roles_of(params)

    @nn.nowrap
    def rematerialized(self) -> "Seq2Seq":
        """This network, keeping only its layers' inputs and computing the rest again backward."""
        return self

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        """The memory, and a first state good for `steps`. Every leaf has the batch axis first."""
        raise NotImplementedError

    def decode(self, sources: Sources, targets: Tokens, dropout: Dropout = NO_DROPOUT) -> Decoded:
        """Teacher forcing: position t has seen the targets before t."""
        raise NotImplementedError

    def step(self, memory: PyTree, state: PyTree, tokens: Tokens) -> tuple[PyTree, Decoded]:
        """Advance by one token. The state has a beam axis; the memory is shared by the beam."""
        raise NotImplementedError

    def logits(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Logits:
        """The output layer, an affine map of the features."""
        return Logits.of(self.output, features, self.target_size)

    def log_probs(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Array:
        return nn.log_softmax(self.logits(features, dropout).values())

    def cross_entropy(
        self, sources: Sources, targets: Tokens, smoothing: float, dropout: Dropout = NO_DROPOUT
    ) -> Float[Array, ""]:
        """The label-smoothed loss, summed over the real target tokens."""
        features = self.decode(sources, targets, dropout).features
        logits = self.logits(features, dropout.over_time(targets.shape[1], axis=1))
        return logits.cross_entropy(targets, smoothing)

    def __call__(self, sources: Sources) -> Array:
        """The first token's log-probabilities. This touches every weight, so `init` runs it."""
        memory, state = self.start(sources, steps=1)
        _, decoded = self.step(memory, with_beam(state, 1), jnp.full((len(sources[0]), 1), EOS))
        return self.log_probs(decoded.features)


class EncoderDecoder(Seq2Seq):
    """A single network, as opposed to a fusion of several."""

    source_size: int
    output_gain: ClassVar[float] = 1

    @property
    def embedding_scale(self) -> float:
        """What the network multiplies its embeddings by."""
        return 1

    @nn.nowrap
    def with_prior(self, params: PyTree, log_prior: Float[Any, " padded"]) -> PyTree:
        """Fresh weights, with an untied output layer that starts from the words' frequencies."""
        if "output" not in params:
            return params
        kernel = self.output_gain * params["output"]["kernel"]
        return params | {"output": {"kernel": kernel, "bias": log_prior}}


class Recurrent(Seq2Seq):
    """A network whose decoder is a cell, so that training and search share `advance`."""

    def encode(self, sources: Sources, dropout: Dropout = NO_DROPOUT) -> tuple[PyTree, PyTree]:
        """The memory and the first state."""
        raise NotImplementedError

    def matrices(self) -> PyTree:
        """The weights that `advance` multiplies by."""
        raise NotImplementedError

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> PyTree:
        """The part of a step that needs no state, which training does for all steps at once."""
        raise NotImplementedError

    def advance(
        self, matrices: PyTree, memory: PyTree, state: PyTree, embedded: PyTree, dropout: Dropout
    ) -> tuple[PyTree, Decoded]:
        raise NotImplementedError

    def finish(self, decoded: Decoded) -> Decoded:
        """The part of a step that no later step needs, which training also does at once."""
        return decoded

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        return self.encode(sources)

    def unroll(self, sources: Sources, targets: Tokens, dropout: Dropout = NO_DROPOUT) -> Decoded:
        """What `advance` gives along the targets, with time as the first axis."""
        memory, state = self.encode(sources, dropout)
        previous = shifted(targets).T
        dropout = dropout.fork("decoder").over_time(len(previous))

        def advance(constants: Any, state: PyTree, inputs: Any) -> tuple[PyTree, Decoded]:
            (matrices, memory), (embedded, seeds) = constants, inputs
            return self.advance(matrices, memory, state, embedded, dropout.replace(seeds=seeds))

        inputs = self.embed(previous, dropout), dropout.seeds
        return recur(advance, (self.matrices(), memory), state, inputs)[1]

    def decode(self, sources: Sources, targets: Tokens, dropout: Dropout = NO_DROPOUT) -> Decoded:
        decoded = self.finish(self.unroll(sources, targets, dropout))
        return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), decoded)

    def step(self, memory: PyTree, state: PyTree, tokens: Tokens) -> tuple[PyTree, Decoded]:
        embedded = self.embed(tokens, NO_DROPOUT)
        state, decoded = self.advance(self.matrices(), memory, state, embedded, NO_DROPOUT)
        return state, self.finish(decoded)
