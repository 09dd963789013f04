"""The Transformer (Vaswani et al. 2017), as fairseq builds it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxmt.config.architecture import TransformerConfig
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.layers import Embedding, Linear, padded_size
from jaxmt.models.logits import IMPOSSIBLE, Logits
from jaxmt.models.seq2seq import Decoded, KVCache, Seq2Seq, Sources, Tokens, shifted
from jaxmt.text.vocabulary import PAD

Vectors = Float[Array, "batch length dim"]  # in search, the beam stands where the length does
Mask = Bool[Array, "#batch #length keys"]
KeysAndValues = tuple[Float[Array, "batch heads keys head"], ...]  # as products read them

_FIRST_POSITION = 2  # fairseq counts from one past its padding id

_Linear = partial(Linear, start=nn.initializers.xavier_uniform(), bias_start=nn.initializers.zeros)
_LayerNorm = partial(nn.LayerNorm, epsilon=1e-5, use_fast_variance=False)


class Memory(NamedTuple):
    layers: tuple[KeysAndValues, ...]
    mask: Bool[Array, "batch 1 source"]


class DecoderState(NamedTuple):
    """Each place in the beam writes its keys and values once, and they are never moved.

    A hypothesis reads them from the places that its ancestors held.
    """

    position: Int[Array, "batch *beam"]
    ancestors: Int[Array, "batch *beam steps"]  # -1 at steps still to come
    cache: KVCache  # each layer's keys and values, [batch, heads, beam, steps, head]


class Attention(nn.Module):
    config: TransformerConfig
    dtype: DTypeLike

    def setup(self) -> None:
        self.query = _Linear(self.config.dim, self.config.dim, self.dtype)
        self.key_value = _Linear(self.config.dim, 2 * self.config.dim, self.dtype)
        self.output = _Linear(self.config.dim, self.config.dim, self.dtype)

    def remember(self, x: Vectors) -> KeysAndValues:
        parts = jnp.split(self.key_value(x), 2, -1)
        return tuple(self._heads(part).swapaxes(1, 2) for part in parts)

    def __call__(
        self, x: Vectors, memory: KeysAndValues, mask: Mask
    ) -> tuple[Vectors, Float[Array, "batch length keys"]]:
        """The output, and the heads' mean weights, which cost nothing unless they are read."""
        queries, (keys, values), mask = self._heads(self.query(x)), memory, mask[:, None]
        scores = jnp.matmul(queries.swapaxes(1, 2), keys.mT, preferred_element_type=jnp.float32)
        weights = nn.softmax(jnp.where(mask, scores * keys.shape[-1] ** -0.5, IMPOSSIBLE))
        if jax.default_backend() == "cpu" and x.shape[1] < keys.shape[2]:
            # With few queries, as in search, the fused form would spend its time on layout.
            mixed = (weights @ values).swapaxes(1, 2)
        else:
            keys, values = keys.swapaxes(1, 2), values.swapaxes(1, 2)
            mixed = jax.nn.dot_product_attention(queries, keys, values, mask=mask)
        return self.output(mixed.reshape(x.shape).astype(x.dtype)), weights.mean(1)

    def _heads(self, x: Vectors) -> Float[Array, "batch length heads head"]:
        return x.reshape(*x.shape[:-1], self.config.heads, -1).astype(self.dtype)


class Layer(nn.Module):
    """Self-attention, attention to the source if given one, and the feed-forward network."""

    config: TransformerConfig
    dtype: DTypeLike

    def setup(self) -> None:
        config = self.config
        self.own, self.source = Attention(config, self.dtype), Attention(config, self.dtype)
        self.expand = _Linear(config.dim, config.feedforward_dim, self.dtype)
        self.contract = _Linear(config.feedforward_dim, config.dim, self.dtype)
        self.norms = {name: _LayerNorm() for name in ("own", "source", "feedforward")}

    def __call__(
        self,
        x: Vectors,
        mask: Mask,
        dropout: Dropout,
        source: tuple[KeysAndValues, Mask] | None = None,
        with_earlier: Callable[[KeysAndValues], KeysAndValues] = lambda new: new,
    ) -> tuple[Vectors, Array]:
        """The output, and the weights of the last attention."""

        def before(x: Vectors, name: str) -> Vectors:
            return self.norms[name](x) if self.config.norm == "pre" else x

        def after(x: Vectors, change: Vectors, name: str) -> Vectors:
            x += dropout.drop(change, name)
            return self.norms[name](x) if self.config.norm == "post" else x

        inputs = before(x, "own")
        change, weights = self.own(inputs, with_earlier(self.own.remember(inputs)), mask)
        x = after(x, change, "own")
        if source is not None:
            change, weights = self.source(before(x, "source"), *source)
            x = after(x, change, "source")
        change = self.contract(nn.relu(self.expand(before(x, "feedforward"))))
        return after(x, change, "feedforward"), weights


class Stack(nn.Module):
    """The parts of an encoder or a decoder."""

    config: TransformerConfig
    depth: int
    vocabulary_size: int
    dtype: DTypeLike

    def setup(self) -> None:
        start = nn.initializers.normal(self.config.dim**-0.5)
        self.embedding = Embedding(self.vocabulary_size, self.config.dim, start)
        self.layers = [Layer(self.config, self.dtype) for _ in range(self.depth)]
        self.norm = _LayerNorm()

    def embed(self, tokens: Tokens, positions: Int[Array, "..."], dropout: Dropout) -> Vectors:
        half = self.config.dim // 2
        angles = (positions[..., None] + _FIRST_POSITION) * np.geomspace(1, 1e-4, half)
        signal = jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], -1)
        return dropout.drop(self.embedding(tokens) * self.config.dim**0.5 + signal, "embedding")

    def finish(self, x: Vectors) -> Vectors:
        return self.norm(x) if self.config.norm == "pre" else x


class Transformer(Seq2Seq):
    config: TransformerConfig
    source_size: int
    target_size: int
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        config = self.config
        self.encoder = Stack(config, config.encoder_layers, self.source_size, self.dtype)
        self.decoder = Stack(config, config.decoder_layers, self.target_size, self.dtype)
        self.output = _Linear(config.dim, padded_size(self.target_size), self.dtype)

    def remember(self, tokens: Tokens, dropout: Dropout) -> Memory:
        mask, length = (tokens != PAD)[:, None], tokens.shape[1]
        dropout = dropout.fork("encoder").over_time(length, axis=1)
        x = self.encoder.embed(tokens, jnp.arange(length), dropout)
        for index, layer in enumerate(self.encoder.layers):
            x, _ = layer(x, mask, dropout.fork(f"layer {index}"))
        x = self.encoder.finish(x)
        return Memory(tuple(layer.source.remember(x) for layer in self.decoder.layers), mask)

    def decode(self, sources: Sources, targets: Tokens, dropout: Dropout = NO_DROPOUT) -> Decoded:
        memory, length = self.remember(sources[0], dropout), targets.shape[1]
        dropout, causal = (
            dropout.fork("decoder").over_time(length, axis=1),
            jnp.tri(length, dtype=bool),
        )
        x = self.decoder.embed(shifted(targets), jnp.arange(length), dropout)
        for index, layer in enumerate(self.decoder.layers):
            source = memory.layers[index], memory.mask
            x, attention = layer(x, causal[None], dropout.fork(f"layer {index}"), source)
        return Decoded(self.decoder.finish(x), x, attention)

    def start(self, sources: Sources, steps: int) -> tuple[Memory, DecoderState]:
        config, batch = self.config, len(sources[0])
        blank = jnp.zeros((batch, config.heads, steps, config.dim // config.heads), self.dtype)
        cache = KVCache([(blank, blank)] * config.decoder_layers)
        state = DecoderState(jnp.zeros(batch, jnp.int32), jnp.full((batch, steps), -1), cache)
        return self.remember(sources[0], NO_DROPOUT), state

    def step(
        self, memory: Memory, state: DecoderState, tokens: Int[Array, "batch beam"]
    ) -> tuple[DecoderState, Decoded]:
        (batch, beam, steps), cache = state.ancestors.shape, list(state.cache.entries)
        places, now = jnp.arange(beam)[:, None], jnp.arange(steps) == state.position[..., None]
        ancestors = jnp.where(now, places, state.ancestors)
        visible = (ancestors[:, :, None] == places).reshape(batch, beam, -1)

        def with_earlier(index: int, new: KeysAndValues) -> KeysAndValues:
            cache[index] = tuple(
                earlier.at[jnp.arange(batch), :, :, state.position[:, 0]].set(latest)
                for earlier, latest in zip(cache[index], new, strict=True)
            )
            return tuple(part.reshape(*part.shape[:2], beam * steps, -1) for part in cache[index])

        x = self.decoder.embed(tokens, state.position, NO_DROPOUT)
        for index, layer in enumerate(self.decoder.layers):
            source = memory.layers[index], memory.mask
            x, attention = layer(x, visible, NO_DROPOUT, source, partial(with_earlier, index))
        state = DecoderState(state.position + 1, ancestors, KVCache(cache))
        return state, Decoded(self.decoder.finish(x), x, attention)

    def logits(
        self, features: Float[Array, "*positions dim"], dropout: Dropout = NO_DROPOUT
    ) -> Logits:
        if self.config.tied:
            return Logits.tied(self.decoder.embedding, features, self.dtype)
        return Logits.of(self.output, features, self.target_size)
