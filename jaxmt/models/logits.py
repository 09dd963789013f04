"""The vocabulary layer: a translator's largest matmul, and its loss."""

import math

import jax
import jax.numpy as jnp
from flax import struct
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from jaxmt.models.layers import Embedding, Linear
from jaxmt.models.matmul import input_gradient, matmul, plain_matmul, weight_gradient
from jaxmt.runtime.hardware import this_device
from jaxmt.text.vocabulary import PAD

Features = Float[Array, "*positions dim"]  # what the output layer reads
IMPOSSIBLE = -1e9  # finite, so that masked entries never make a NaN
_ONES = 8  # rows of them, since a single row misses the fast kernel
_CHUNK_LOGITS = 1 << 27  # half a gigabyte, which only a very large vocabulary reaches


class Logits(struct.PyTreeNode):
    """inputs @ kernel + bias, not yet multiplied out, since the loss need never hold it whole."""

    inputs: Features
    kernel: Float[Array, "dim padded"]
    bias: Float[Array, " padded"]
    vocabulary_size: int = struct.field(pytree_node=False)

    @classmethod
    def of(cls, layer: Linear, inputs: Array, vocabulary_size: int) -> "Logits":
        return cls(inputs, layer.matrix().weight, jnp.asarray(layer.bias), vocabulary_size)

    @classmethod
    def tied(cls, embedding: Embedding, inputs: Array, dtype: DTypeLike) -> "Logits":
        kernel = embedding.table.T.astype(dtype)
        return cls(inputs, kernel, jnp.zeros(kernel.shape[1]), embedding.vocabulary_size)

    @property
    def real(self) -> Array:
        return jnp.arange(len(self.bias)) < self.vocabulary_size

    def values(self) -> Float[Array, "*batch padded"]:
        return matmul(self.inputs, self.kernel) + jnp.where(self.real, self.bias, IMPOSSIBLE)

    def cross_entropy(self, targets: Int[Array, "*batch"], smoothing: float) -> Float[Array, ""]:
        """The summed loss of the targets that are not padding, in nats."""
        targets = jnp.ravel(targets)
        chunk = _chunk_rows(len(targets), *self.kernel.shape)
        # With the real positions first, a CPU skips the chunks that hold only padding.
        order = jnp.argsort(targets == PAD)
        spare = (0, -len(targets) % chunk)
        inputs = self.inputs.reshape(len(targets), -1).at[order].get(unique_indices=True)
        chunks = jnp.pad(inputs, (spare, (0, 0))).reshape(-1, chunk, inputs.shape[-1])
        labels = jnp.pad(targets[order], spare, constant_values=PAD).reshape(-1, chunk)
        return _chunked_loss(self.replace(inputs=chunks), labels, smoothing)


def smoothed_loss(
    log_probs: Float[Array, "*batch size"], targets: Int[Array, "*batch"], smoothing: float
) -> Float[Array, ""]:
    """`Logits.cross_entropy`, for a loss that needs the whole distributions anyway."""
    right = jnp.take_along_axis(log_probs, targets[..., None], -1)[..., 0]
    expected = (1 - smoothing) * right + smoothing * log_probs.mean(-1)
    return -jnp.where(targets != PAD, expected, 0).sum()


def _chunk_rows(positions: int, dim: int, vocabulary_size: int) -> int:
    """Enough rows for an efficient matmul; on a CPU, few enough to stay near the cache."""
    fewest, most = this_device().loss_rows
    affordable = 1 << (_CHUNK_LOGITS // vocabulary_size).bit_length() - 1
    # Each chunk reads the kernel and adds to its gradient, which `dim` rows are enough to repay.
    rows = min(positions, affordable, max(fewest, dim, min(most, positions // 8)))
    return math.ceil(positions / math.ceil(positions / rows))


def _loss_and_gradient(
    logits: Logits, labels: Int[Array, "chunks rows"], smoothing: float
) -> tuple[Array, Logits]:
    """The loss, and its gradient while each chunk's probabilities are still at hand."""
    uniform = jnp.where(logits.real, 1 / logits.vocabulary_size, 0)
    mean_kernel, mean_bias = (logits.kernel * uniform).sum(-1), (logits.bias * uniform).sum()

    def add_chunk(index: Array, totals: tuple[Array, Logits]) -> tuple[Array, Logits]:
        loss, gradient = totals
        inputs, label = logits.inputs[index], labels[index][:, None]
        values = logits.replace(inputs=inputs).values()
        peak = values.max(-1, keepdims=True)
        exps = jnp.exp(values - peak)
        total = exps.sum(-1, keepdims=True)
        mean = (inputs * mean_kernel).sum(-1, keepdims=True) + mean_bias
        expected = (1 - smoothing) * jnp.take_along_axis(values, label, -1) + smoothing * mean
        wanted = (1 - smoothing) * (jnp.arange(len(uniform)) == label) + smoothing * uniform
        error = jnp.where(label != PAD, exps * (1 / total) - wanted, 0).astype(logits.kernel.dtype)
        # XLA sums a CPU's bfloat16 columns far more slowly than it multiplies by ones.
        ones = jnp.ones((_ONES, len(error)))
        return loss + jnp.where(label != PAD, peak + jnp.log(total) - expected, 0).sum(), Logits(
            gradient.inputs.at[index].set(input_gradient(error, logits.kernel)),
            gradient.kernel + weight_gradient(inputs, error, logits.kernel),
            gradient.bias + plain_matmul(ones, error)[0],
            logits.vocabulary_size,
        )

    zeros = jax.tree.map(lambda x: jnp.zeros(x.shape, jnp.float32), logits)
    used = jnp.sum(labels[:, 0] != PAD) if this_device().cheap_branches else len(labels)
    loss, gradient = jax.lax.fori_loop(0, used, add_chunk, (jnp.float32(0), zeros))
    return loss, gradient.replace(kernel=gradient.kernel.astype(logits.kernel.dtype))


@jax.custom_vjp
def _chunked_loss(logits: Logits, labels: Array, smoothing: float) -> Array:
    return _loss_and_gradient(logits, labels, smoothing)[0]


def _scale_gradient(gradient: Logits, cotangent: Array) -> tuple[Logits, None, None]:
    return jax.tree.map(lambda x: x * cotangent.astype(x.dtype), gradient), None, None


_chunked_loss.defvjp(_loss_and_gradient, _scale_gradient)
