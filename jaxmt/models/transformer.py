"""The Transformer (Vaswani et al. 2017), as fairseq, Marian, M2M100 and BART build it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.linen.initializers import normal, xavier_uniform, zeros
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxmt.config.architecture import TransformerConfig
from jaxmt.models.attention_kernels import attend
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.layers import Embedding, Linear, padded_size
from jaxmt.models.logits import Features, Logits
from jaxmt.models.positions import PositionalEncoding, Segments
from jaxmt.models.roles import Role, roles_of
from jaxmt.models.seq2seq import Decoded, EncoderDecoder, KVCache, Side, Sources, Tokens, shifted
from jaxmt.text.vocabulary import EOS, PAD, UNK

Vectors = Float[Array, "batch length dim"]
Mask = Bool[Array, "#batch #length keys"]
KeysAndValues = tuple[Float[Array, "batch heads keys head"], ...]  # as matmuls read them

# The sublayers, as stored models name their weights.
SELF_ATTENTION, CROSS_ATTENTION, FEEDFORWARD = "own", "source", "feedforward"
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": nn.relu,
    "swish": nn.swish,
    "gelu": partial(nn.gelu, approximate=False),
    "gelu_tanh": nn.gelu,
}

_Linear = partial(Linear, kernel_init=xavier_uniform(), bias_init=zeros)
_LayerNorm = partial(nn.LayerNorm, epsilon=1e-5, use_fast_variance=False)


class Memory(NamedTuple):
    layers: tuple[KeysAndValues, ...]
    mask: Mask
    # Before a forced token, the start's own keys and values, which the whole beam shares.
    start: tuple[KeysAndValues, ...] = ()


class DecoderState(NamedTuple):
    """A KV cache, in which each slot of the beam writes once a step and nothing is ever moved.

    A hypothesis reads from the slots that its ancestors held.
    """

    position: Int[Array, "batch *beam"]
    ancestors: Int[Array, "batch *beam steps"]  # -1 at steps still to come
    cache: KVCache  # each layer's keys and values, [batch, heads, beam, steps, head]


class MultiHeadAttention(nn.Module):
    config: TransformerConfig
    dtype: DTypeLike

    def setup(self) -> None:
        self.query = _Linear(self.config.dim, self.config.dim, self.dtype)
        self.key_value = _Linear(self.config.dim, 2 * self.config.dim, self.dtype)
        self.output = _Linear(self.config.dim, self.config.dim, self.dtype)

    def keys_and_values(self, x: Vectors) -> KeysAndValues:
        parts = jnp.split(self.key_value(x), 2, -1)
        return tuple(self._heads(part.astype(self.dtype)) for part in parts)

    def __call__(
        self, x: Vectors, memory: KeysAndValues, mask: Mask
    ) -> tuple[Vectors, Float[Array, "batch length keys"]]:
        """The output, and the heads' mean weights, which cost nothing unless they are read."""
        keys, values = memory
        mixed, weights = attend(self._heads(self.query(x)), keys, values, mask[:, None])
        return self.output(mixed.swapaxes(1, 2).reshape(x.shape)), weights.mean(1)

    def _heads(self, x: Vectors) -> Float[Array, "batch heads length head"]:
        return x.reshape(*x.shape[:-1], self.config.heads, -1).swapaxes(1, 2)


class Layer(nn.Module):
    """Self-attention, cross-attention if given a source, and the feed-forward network."""

    config: TransformerConfig
    dtype: DTypeLike

    def setup(self) -> None:
        config, dtype = self.config, self.dtype
        self.self_attention = MultiHeadAttention(config, dtype, name=SELF_ATTENTION)
        self.cross_attention = MultiHeadAttention(config, dtype, name=CROSS_ATTENTION)
        self.feedforward_in = _Linear(config.dim, config.feedforward_dim, dtype, name="expand")
        self.feedforward_out = _Linear(config.feedforward_dim, config.dim, dtype, name="contract")
        self.norms = {name: _LayerNorm() for name in (SELF_ATTENTION, CROSS_ATTENTION, FEEDFORWARD)}

    def __call__(
        self,
        x: Vectors,
        mask: Mask,
        dropout: Dropout,
        source: tuple[KeysAndValues, Mask] | None = None,
        with_cached: Callable[[KeysAndValues], KeysAndValues] = lambda new: new,
    ) -> tuple[Vectors, Array]:
        """The output, and the weights of the last attention."""

        def pre_norm(x: Vectors, name: str) -> Vectors:
            return self.norms[name](x) if self.config.norm == "pre" else x

        def residual(x: Vectors, output: Vectors, name: str) -> Vectors:
            x += dropout.drop(output, name)
            return self.norms[name](x) if self.config.norm == "post" else x

        inputs = pre_norm(x, SELF_ATTENTION)
        keys_and_values = with_cached(self.self_attention.keys_and_values(inputs))
        output, weights = self.self_attention(inputs, keys_and_values, mask)
        x = residual(x, output, SELF_ATTENTION)
        if source is not None:
            output, weights = self.cross_attention(pre_norm(x, CROSS_ATTENTION), *source)
            x = residual(x, output, CROSS_ATTENTION)
        hidden = _ACTIVATIONS[self.config.activation](self.feedforward_in(pre_norm(x, FEEDFORWARD)))
        return residual(x, self.feedforward_out(hidden), FEEDFORWARD), weights


class Stack(Side):
    """The parts of an encoder or a decoder."""

    depth: int
    rematerialize: bool

    def setup(self) -> None:
        dim = self.config.dim
        self.embedding = Embedding(self.vocabulary_size, dim, table_init=normal(dim**-0.5))
        layer = nn.remat(Layer) if self.rematerialize else Layer
        self.layers = [layer(self.config, self.dtype) for _ in range(self.depth)]
        self.positions = PositionalEncoding(self.config)
        self.embedding_norm, self.norm = _LayerNorm(), _LayerNorm()

    def embed(self, vectors: Vectors, positions: Int[Array, "..."], dropout: Dropout) -> Vectors:
        """The first layer's input, from the tokens' vectors."""
        x = vectors * self.config.embedding_scale + self.positions(positions)
        return dropout.drop(
            self.embedding_norm(x) if self.config.embedding_norm else x, "embedding"
        )

    def finish(self, x: Vectors) -> Vectors:
        return self.norm(x) if self.config.norm == "pre" else x


class Transformer(EncoderDecoder):
    """An encoder and a decoder of attention and feed-forward layers."""

    config: TransformerConfig
    rematerialize: bool = False

    def setup(self) -> None:
        config, stack = self.config, partial(Stack, rematerialize=self.rematerialize)
        self.encoder = stack(config.encoder, self.source_size, self.dtype, config.encoder_layers)
        self.decoder = stack(config, self.target_size, self.dtype, config.decoder_layers)
        self.output = _Linear(config.dim, padded_size(self.target_size), self.dtype)
        if config.tied_bias:
            self.bias = self.param("bias", zeros, (padded_size(self.target_size),))
        if config.start_vector:
            self.start_vector = self.param("start_vector", zeros, (config.dim,))

    @property
    def embedding_scale(self) -> float:
        return self.config.embedding_scale

    @nn.nowrap
    def roles(self, params: PyTree) -> PyTree:
        return roles_of(params, table=Role.SCALED_EMBEDDING, start_vector=Role.FROZEN)

    @property
    def reads_packed_rows(self) -> bool:
        return not self._forced  # for which a packed row has no room

    @nn.nowrap
    def rematerialized(self) -> "Transformer":
        return self.clone(rematerialize=True)

    def encode(self, tokens: Tokens, dropout: Dropout) -> Memory:
        mask, segments = (tokens != PAD)[:, None], Segments.of(tokens)
        dropout = dropout.fork("encoder").over_time(tokens.shape[1], axis=1)
        x = self.encoder.embed(self.encoder.embedding(tokens), segments.positions, dropout)
        for index, layer in enumerate(self.encoder.layers):
            x, _ = layer(x, mask & segments.mask(segments), dropout.fork(f"layer {index}"))
        x = self.encoder.finish(x)
        layers = (layer.cross_attention.keys_and_values(x) for layer in self.decoder.layers)
        return Memory(tuple(layers), mask)

    def decode(self, sources: Sources, targets: Tokens, dropout: Dropout = NO_DROPOUT) -> Decoded:
        memory, forced = self.encode(sources[0], dropout), self._forced
        inputs = jnp.pad(shifted(targets), ((0, 0), (forced, 0)), constant_values=EOS)
        length = inputs.shape[1]
        dropout = dropout.fork("decoder").over_time(length, axis=1)
        segments = Segments.of(jnp.pad(targets, ((0, 0), (forced, 0)), constant_values=UNK))
        causal = jnp.tri(length, dtype=bool) & segments.mask(segments)
        memory = memory._replace(mask=memory.mask & segments.mask(Segments.of(sources[0])))
        decoded = self._run_decoder(memory, inputs, segments.positions, causal, dropout)
        return jax.tree.map(lambda x: x[:, forced:], decoded)

    def start(self, sources: Sources, steps: int) -> tuple[Memory, DecoderState]:
        config, batch, steps = self.config, len(sources[0]), steps + self._forced
        memory, start = self.encode(sources[0], NO_DROPOUT), []

        def noted(index: int, new: KeysAndValues) -> KeysAndValues:
            start.append(new)
            return new

        if self._forced:
            tokens, visible = jnp.full((batch, 1), EOS), jnp.ones((1, 1, 1), bool)
            self._run_decoder(memory, tokens, jnp.arange(1), visible, NO_DROPOUT, noted)
        blank = jnp.zeros((batch, config.heads, steps, config.dim // config.heads), self.dtype)
        ancestors = jnp.full((batch, steps), -1).at[:, : self._forced].set(0)
        cache = KVCache([(blank, blank)] * config.decoder_layers)
        state = DecoderState(jnp.full(batch, self._forced), ancestors, cache)
        return memory._replace(start=tuple(start)), state

    def step(
        self, memory: Memory, state: DecoderState, tokens: Tokens
    ) -> tuple[DecoderState, Decoded]:
        (batch, beam, steps), cache = state.ancestors.shape, list(state.cache.entries)
        slots, now = jnp.arange(beam)[:, None], jnp.arange(steps) == state.position[..., None]
        ancestors = jnp.where(now, slots, state.ancestors)
        visible = (ancestors[:, :, None] == slots).reshape(batch, beam, -1)

        def with_cached(index: int, new: KeysAndValues) -> KeysAndValues:
            parts = [
                earlier.at[jnp.arange(batch), :, :, state.position[:, 0]].set(latest)
                for earlier, latest in zip(cache[index], new, strict=True)
            ]
            # Written at every step, since a lane's cache stays when its sentence changes.
            for at, start in enumerate(memory.start[index] if memory.start else ()):
                parts[at] = parts[at].at[:, :, 0, :1].set(start)
            cache[index] = tuple(parts)
            return tuple(part.reshape(*part.shape[:2], beam * steps, -1) for part in parts)

        decoded = self._run_decoder(
            memory, tokens, state.position, visible, NO_DROPOUT, with_cached
        )
        return DecoderState(state.position + 1, ancestors, KVCache(cache)), decoded

    def logits(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Logits:
        if not self.config.tied:
            return super().logits(features)
        logits = Logits.tied(self._target_embedding, features, self.dtype)
        return logits.replace(bias=self.bias) if self.config.tied_bias else logits

    @property
    def _forced(self) -> int:
        """How many tokens the network itself puts before a target. Callers never see them."""
        return int(self.config.forced_token is not None)

    @property
    def _target_embedding(self) -> Embedding:
        return (self.encoder if self.config.shared_embedding else self.decoder).embedding

    @nn.nowrap
    def _run_decoder(
        self,
        memory: Memory,
        tokens: Tokens,
        positions: Int[Array, "..."],
        mask: Mask,
        dropout: Dropout,
        with_cached: Callable[[int, KeysAndValues], KeysAndValues] = lambda index, new: new,
    ) -> Decoded:
        if self.config.forced_token is not None:
            tokens = jnp.where(positions == 1, self.config.forced_token, tokens)
        vectors = self._target_embedding(tokens)
        if self.config.start_vector:
            vectors = jnp.where(positions[..., None] == 0, self.start_vector, vectors)
        x = self.decoder.embed(vectors, positions, dropout)
        for index, layer in enumerate(self.decoder.layers):
            own, source = dropout.fork(f"layer {index}"), (memory.layers[index], memory.mask)
            cached = jax.tree_util.Partial(partial(with_cached, index))  # remat takes only pytrees
            x, attention = layer(x, mask, own, source, cached)
        return Decoded(self.decoder.finish(x), x, attention)
