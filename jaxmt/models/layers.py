"""Linear layers and embeddings. By default they are initialised as in fairseq's LSTM."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from jaxmt.models.matmul import matmul
from jaxmt.models.recurrence import Matrix
from jaxmt.text.vocabulary import PAD

VOCABULARY_BLOCK = 128

Initializer = Callable[[Array, tuple[int, ...]], Array]


def padded_size(vocabulary_size: int) -> int:
    """The size rounded up to whole blocks, which suits matmuls and the search's top-k."""
    return -(-vocabulary_size // VOCABULARY_BLOCK) * VOCABULARY_BLOCK


def padded_rows(table: np.ndarray) -> np.ndarray:
    """A table with a row for each token, grown with zeros to whole blocks."""
    spare = np.zeros((padded_size(len(table)) - len(table), *table.shape[1:]), np.float32)
    return np.concatenate([table, spare])


def uniform(key: Array, shape: tuple[int, ...]) -> Array:
    return jax.random.uniform(key, shape, minval=-0.1, maxval=0.1)


class Linear(nn.Module):
    inputs: int
    outputs: int
    dtype: DTypeLike = jnp.float32
    use_bias: bool = True
    kernel_init: Initializer = uniform
    bias_init: Initializer = uniform

    def setup(self) -> None:
        self.kernel = self.param("kernel", self.kernel_init, (self.inputs, self.outputs))
        self.bias = self.param("bias", self.bias_init, (self.outputs,)) if self.use_bias else 0.0

    def matrix(self) -> Matrix:
        return Matrix(self.kernel.astype(self.dtype))

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        return self.matrix()(x) + self.bias


class Embedding(nn.Module):
    vocabulary_size: int
    dim: int
    table_init: Initializer = uniform

    def setup(self) -> None:
        shape = (padded_size(self.vocabulary_size), self.dim)
        self.table = self.param("table", lambda key: self.table_init(key, shape).at[PAD].set(0))

    def __call__(self, tokens: Int[Array, "*batch"]) -> Float[Array, "*batch dim"]:
        return self.table.at[tokens].get(mode="promise_in_bounds").astype(jnp.float32)


class ChangeOfBasis(nn.Module):
    """A frozen linear map, which a warm start fits: a rotation, or by least squares."""

    enabled: bool
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Float[Array, "*batch dim"]) -> Float[Array, "*batch dim"]:
        if not self.enabled:
            return x
        basis = self.param("basis", lambda _: jnp.eye(x.shape[-1]))
        return matmul(x, basis.astype(self.dtype))
