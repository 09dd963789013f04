"""fairseq's attentional LSTM, the baseline of Tan, Yin and Duan (2019, section 1)."""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int

from jaxmt.config.architecture import LSTMConfig
from jaxmt.models.attention import Memory
from jaxmt.models.bidirectional import BACKWARD, FORWARD, State, scan_directions
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.layers import Embedding, Linear, padded_size, uniform
from jaxmt.models.logits import Features, Logits
from jaxmt.models.recurrence import Matrix
from jaxmt.models.seq2seq import Decoded, EncoderDecoder, Recurrent, Side, Sources, Tokens
from jaxmt.text.vocabulary import PAD

Cell = tuple[Array, Array]  # h and c


class Encoded(NamedTuple):
    states: Float[Array, "batch source context"]
    mask: Bool[Array, "batch source"]
    final: Float[Array, "batch layers*2*context"]  # each layer's last h and c


class DecoderState(NamedTuple):
    cells: tuple[Cell, ...]
    feed: Float[Array, "batch *beam dim"]  # the last step's attentional state


class DecoderMatrices(NamedTuple):
    layers: tuple[Matrix, ...]
    state: Matrix


@jax.checkpoint  # recomputing the gates is cheaper than storing them at every step
def lstm_cell(gates: Float[Array, "*batch 4*dim"], c: Float[Array, "*batch dim"]) -> Cell:
    i, f, g, o = jnp.split(gates, 4, axis=-1)
    c = nn.sigmoid(f) * c + nn.sigmoid(i) * jnp.tanh(g)
    return nn.sigmoid(o) * jnp.tanh(c), c


class EncoderLayer(nn.Module):
    dim: int
    directions: tuple[int, ...]
    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, x: Float[Array, "source batch inputs"], mask: Bool[Array, "source batch"]
    ) -> tuple[Float[Array, "source batch context"], Cell]:
        n, gates = len(self.directions), 4 * self.dim
        kernel = self.param("input", uniform, (n, x.shape[-1], gates)).astype(self.dtype)
        recurrent = self.param("recurrent", uniform, (n, self.dim, gates)).astype(self.dtype)
        # fairseq trains two biases; a merged one would move half as fast under SGD.
        bias = self.param("biases", uniform, (2, n, 1, gates)).sum(0)

        def cell(matrix: Matrix, state: State, projected: Array) -> State:
            return lstm_cell(projected + bias + matrix(state[0]), state[1])

        zeros = jnp.zeros((n, x.shape[1], self.dim))
        first, matrix = (zeros, zeros), Matrix(recurrent)
        states, (h, c) = scan_directions(self.directions, cell, matrix, first, kernel, x, mask)
        return states, (jnp.concatenate(h, -1), jnp.concatenate(c, -1))


class Encoder(Side):
    @nn.compact
    def __call__(self, tokens: Tokens, dropout: Dropout) -> Encoded:
        config, mask = self.config, tokens != PAD
        dropout = dropout.fork("encoder").over_time(tokens.shape[1])
        embedding = Embedding(self.vocabulary_size, config.source_embedding_dim, name="embedding")
        x = dropout.drop(embedding(tokens.T), "embedding")
        directions = (FORWARD, BACKWARD) if config.bidirectional else (FORWARD,)
        final: list[Array] = []
        for name in (f"layers_{index}" for index in range(config.layers)):
            x, cell = EncoderLayer(config.encoder_dim, directions, self.dtype, name=name)(x, mask.T)
            x = dropout.drop(x, name)
            final += cell
        return Encoded(x.swapaxes(0, 1), mask, jnp.concatenate(final, -1))


class Decoder(Side):
    """A step is `recur`, attention, then `combine`; the fused topologies rewire the three."""

    def setup(self) -> None:
        config, dim = self.config, self.config.decoder_dim
        self.embedding = Embedding(self.vocabulary_size, config.target_embedding_dim)
        self.input = Linear(config.target_embedding_dim, 4 * dim, self.dtype, use_bias=False)
        # A layer reads what is below it (for the first, the feed) and its own last output.
        self.layers = [Linear(2 * dim, 4 * dim, self.dtype, False) for _ in range(config.layers)]
        self.biases = self.param("biases", uniform, (2, config.layers, 4 * dim))
        self.bridges = [Linear(config.context_dim, dim, self.dtype) for _ in ("h", "c")]
        self.state = Linear(dim, dim, self.dtype, use_bias=False)

    def start(self, final: Float[Array, "batch layers*2*context"]) -> DecoderState:
        parts = jnp.split(final, 2 * self.config.layers, axis=-1)
        if self.config.context_dim != self.config.decoder_dim:
            parts = [self.bridges[index % 2](part) for index, part in enumerate(parts)]
        cells = tuple(zip(parts[::2], parts[1::2], strict=True))
        return DecoderState(cells, jnp.zeros_like(parts[0]))

    def matrices(self) -> DecoderMatrices:
        return DecoderMatrices(tuple(layer.matrix() for layer in self.layers), self.state.matrix())

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> Array:
        """The token's share of the first layer's gates, with that layer's bias."""
        embedded = dropout.drop(self.embedding(tokens), "embedding")
        return self.input(embedded) + self.biases[:, 0].sum(0)

    def recur(
        self, matrices: DecoderMatrices, state: DecoderState, embedded: Array, dropout: Dropout
    ) -> tuple[tuple[Cell, ...], Float[Array, "batch *beam dim"]]:
        """The new cells, and the top layer's output s."""
        below, cells = state.feed, []
        for index, (matrix, (h, c)) in enumerate(zip(matrices.layers, state.cells, strict=True)):
            offset = self.biases[:, index].sum(0) if index else embedded
            cells.append(lstm_cell(matrix(jnp.concatenate([below, h], -1)) + offset, c))
            below = dropout.drop(cells[-1][0], f"layer {index}")
        return tuple(cells), cells[-1][0]

    def combine(
        self, matrices: DecoderMatrices, s: Array, context: Array, dropout: Dropout
    ) -> Array:
        """s~ = tanh(W_c [s; c]), given the context already multiplied by its half of W_c."""
        return dropout.drop(jnp.tanh(matrices.state(s) + context), "attentional state")


class LSTM(EncoderDecoder, Recurrent):
    """A bidirectional encoder, and a decoder with Luong attention and input feeding."""

    config: LSTMConfig
    output_gain: ClassVar[float] = 4  # its features are small at first

    def setup(self) -> None:
        config, dtype = self.config, self.dtype
        self.encoder = Encoder(config, self.source_size, dtype)
        self.decoder = Decoder(config, self.target_size, dtype)
        self.keys = Linear(config.context_dim, config.decoder_dim, dtype, use_bias=False)
        self.context = Linear(config.context_dim, config.decoder_dim, dtype, use_bias=False)
        self.readout = Linear(config.decoder_dim, config.output_dim, dtype)
        self.output = Linear(config.output_dim, padded_size(self.target_size), dtype)

    def memory(self, encoded: Encoded, values: Float[Array, "batch source dim"]) -> Memory:
        return Memory.of(self.keys(encoded.states), values, encoded.mask, self.dtype)

    def encode(
        self, sources: Sources, dropout: Dropout = NO_DROPOUT
    ) -> tuple[Memory, DecoderState]:
        encoded = self.encoder(sources[0], dropout)
        memory = self.memory(encoded, self.context(encoded.states))
        return memory, self.decoder.start(encoded.final)

    def matrices(self) -> DecoderMatrices:
        return self.decoder.matrices()

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> Array:
        return self.decoder.embed(tokens, dropout)

    def advance(
        self,
        matrices: DecoderMatrices,
        memory: Memory,
        state: DecoderState,
        embedded: Array,
        dropout: Dropout,
    ) -> tuple[DecoderState, Decoded]:
        cells, s = self.decoder.recur(matrices, state, embedded, dropout)
        context, attention = memory.attend(s)
        features = self.decoder.combine(matrices, s, context, dropout)
        return DecoderState(cells, features), Decoded(features, s, attention)

    def logits(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Logits:
        if self.config.output_dim != self.config.decoder_dim:
            features = dropout.drop(self.readout(features), "readout")
        if self.config.tied:
            return Logits.tied(self.decoder.embedding, features, self.dtype)
        return super().logits(features)
