"""RNNSearch (Bahdanau et al. 2015, appendix A), the baseline of Cai and Xiong's glyph features."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxmt.config.architecture import RNNSearchConfig
from jaxmt.models.attention import AdditiveMemory
from jaxmt.models.bidirectional import BACKWARD, FORWARD, State, scan_directions
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.layers import Embedding, Linear, padded_size, uniform
from jaxmt.models.logits import Features, Logits
from jaxmt.models.recurrence import Matrix
from jaxmt.models.seq2seq import Decoded, EncoderDecoder, Recurrent, Side, Sources, Tokens
from jaxmt.text.vocabulary import PAD


class GRU(NamedTuple):
    gates: Matrix  # U_z and U_r
    candidate: Matrix  # U

    def __call__(
        self, h: Float[Array, "*batch dim"], inputs: Float[Array, "*batch 3*dim"]
    ) -> Float[Array, "*batch dim"]:
        """(1 - z) h + z tanh(W x + U (r h)), given W_z x, W_r x and W x side by side."""
        for_gates, for_candidate = jnp.split(inputs, [2 * h.shape[-1]], -1)
        z, r = jnp.split(nn.sigmoid(for_gates + self.gates(h)), 2, -1)
        return h + z * (jnp.tanh(for_candidate + self.candidate(r * h)) - h)


class DecoderMatrices(NamedTuple):
    gru: GRU
    query: Matrix  # W_a
    energy: Float[Array, " attention"]  # v_a
    context: Matrix  # C_z, C_r and C


class Encoder(Side):
    @nn.compact
    def __call__(
        self, tokens: Tokens
    ) -> tuple[Float[Array, "batch source context"], Bool[Array, "batch source"]]:
        dim, inputs, mask = self.config.encoder_dim, self.config.source_embedding_dim, tokens != PAD

        def weight(name: str, *shape: int) -> Array:
            return self.param(name, uniform, (2, *shape)).astype(self.dtype)

        def cell(gru: GRU, state: State, projected: Array) -> State:
            return (gru(state[0], projected + bias),)

        x = Embedding(self.vocabulary_size, inputs, name="embedding")(tokens.T)
        bias = self.param("bias", uniform, (2, 1, 3 * dim))
        gru = GRU(Matrix(weight("gates", dim, 2 * dim)), Matrix(weight("candidate", dim, dim)))
        first, kernel = (jnp.zeros((2, len(tokens), dim)),), weight("input", inputs, 3 * dim)
        states, _ = scan_directions((FORWARD, BACKWARD), cell, gru, first, kernel, x, mask.T)
        return states.swapaxes(0, 1), mask


class RNNSearch(EncoderDecoder, Recurrent):
    """GRUs with additive attention. The previous state is the query, and a maxout reads out."""

    config: RNNSearchConfig

    def setup(self) -> None:
        config, dtype, dim = self.config, self.dtype, self.config.decoder_dim
        context_dim, embedding_dim = 2 * config.encoder_dim, config.target_embedding_dim
        self.encoder = Encoder(config, self.source_size, dtype)
        self.bridge = Linear(config.encoder_dim, dim, dtype)
        self.keys = Linear(context_dim, config.attention_dim, dtype)
        self.query = Linear(dim, config.attention_dim, dtype, use_bias=False)
        self.energy = self.param("energy", uniform, (config.attention_dim,))
        self.embedding = Embedding(self.target_size, embedding_dim)
        self.input = Linear(embedding_dim, 3 * dim, dtype)
        self.context = Linear(context_dim, 3 * dim, dtype, use_bias=False)
        self.gates = Linear(dim, 2 * dim, dtype, use_bias=False)
        self.candidate = Linear(dim, dim, dtype, use_bias=False)
        self.readout = Linear(dim + context_dim + embedding_dim, 2 * config.output_dim, dtype)
        self.output = Linear(config.output_dim, padded_size(self.target_size), dtype)

    def encode(
        self, sources: Sources, dropout: Dropout = NO_DROPOUT
    ) -> tuple[AdditiveMemory, Array]:
        states, mask = self.encoder(sources[0])
        memory = AdditiveMemory(self.keys(states), Matrix(states.astype(self.dtype)), mask)
        return memory, jnp.tanh(self.bridge(states[:, 0, self.config.encoder_dim :]))

    def matrices(self) -> DecoderMatrices:
        gru = GRU(self.gates.matrix(), self.candidate.matrix())
        return DecoderMatrices(gru, self.query.matrix(), self.energy, self.context.matrix())

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> tuple[Array, Array]:
        """The token's embedding, and its share of the gates."""
        embedded = self.embedding(tokens)
        return embedded, self.input(embedded)

    def advance(
        self,
        matrices: DecoderMatrices,
        memory: AdditiveMemory,
        state: Array,
        embedded: tuple[Array, Array],
        dropout: Dropout,
    ) -> tuple[Array, Decoded]:
        word, projected = embedded
        context, attention = memory.attend(matrices.query(state), matrices.energy)
        s = matrices.gru(state, projected + matrices.context(context))
        return s, Decoded(jnp.concatenate([s, context, word], -1), s, attention)

    def finish(self, decoded: Decoded) -> Decoded:
        """The readout, a maxout over pairs of units."""
        return decoded._replace(
            features=jnp.maximum(*jnp.split(self.readout(decoded.features), 2, -1))
        )

    def logits(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Logits:
        return super().logits(dropout.drop(features, "readout"))
