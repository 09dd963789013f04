"""The encoder-decoder of Sutskever et al. (2014), which Agreement is made of (Liu et al. 2016)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxmt.config.architecture import SutskeverConfig
from jaxmt.models.bidirectional import BACKWARD
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.layers import Embedding, Linear, padded_size
from jaxmt.models.logits import Features, Logits
from jaxmt.models.lstm import Cell, EncoderLayer, lstm_cell
from jaxmt.models.recurrence import Matrix
from jaxmt.models.seq2seq import Decoded, EncoderDecoder, Recurrent, Side, Sources, Tokens
from jaxmt.text.vocabulary import PAD

Uniform = Float[Array, "batch source"]


class Encoder(Side):
    @nn.compact
    def __call__(self, tokens: Tokens, dropout: Dropout) -> Cell:
        config, dropout = self.config, dropout.fork("encoder").over_time(tokens.shape[1])
        embedding = Embedding(self.vocabulary_size, config.source_embedding_dim, name="embedding")
        layer = EncoderLayer(config.dim, (BACKWARD,), self.dtype, name="layers_0")
        return layer(dropout.drop(embedding(tokens.T), "embedding"), tokens.T != PAD)[1]


class Sutskever(EncoderDecoder, Recurrent):
    """Two LSTMs, joined only by the first state. Lacking attention, it reports a uniform one."""

    config: SutskeverConfig

    def setup(self) -> None:
        config, dtype = self.config, self.dtype
        self.encoder = Encoder(config, self.source_size, dtype)
        self.embedding = Embedding(self.target_size, config.target_embedding_dim)
        self.input = Linear(config.target_embedding_dim, 4 * config.dim, dtype)
        self.recurrent = Linear(config.dim, 4 * config.dim, dtype, use_bias=False)
        self.output = Linear(config.dim, padded_size(self.target_size), dtype)

    def encode(self, sources: Sources, dropout: Dropout = NO_DROPOUT) -> tuple[Uniform, Cell]:
        real = sources[0] != PAD
        return real / jnp.maximum(real.sum(1, keepdims=True), 1), self.encoder(sources[0], dropout)

    def matrices(self) -> Matrix:
        return self.recurrent.matrix()

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> Array:
        return self.input(dropout.drop(self.embedding(tokens), "embedding"))

    def advance(
        self, matrices: Matrix, memory: Uniform, state: Cell, embedded: Array, dropout: Dropout
    ) -> tuple[Cell, Decoded]:
        h, c = lstm_cell(embedded + matrices(state[0]), state[1])
        attention = jnp.expand_dims(memory, range(1, h.ndim - 1))
        return (h, c), Decoded(h, h, jnp.broadcast_to(attention, (*h.shape[:-1], memory.shape[1])))

    def logits(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Logits:
        return super().logits(dropout.drop(features, "output"))
