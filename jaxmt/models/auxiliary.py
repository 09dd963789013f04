"""Auxiliary losses, whose networks exist only in training."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PyTree

from jaxmt.models.layers import Linear
from jaxmt.models.seq2seq import Sources
from jaxmt.runtime.hardware import this_device
from jaxmt.text.vocabulary import PAD


class Term(nn.Module):
    """A sum over some of a batch's tokens, which the trainer divides by their `count`."""

    dtype: DTypeLike = jnp.float32

    def __call__(self, model_params: PyTree, sources: Sources) -> Float[Array, ""]:
        raise NotImplementedError

    def count(self, sources: Sources) -> Array:
        raise NotImplementedError


class Auxiliary(NamedTuple):
    """A term to add to the loss, with its initial variables."""

    name: str  # in the log
    term: Term
    variables: PyTree  # "params" are trained; "constants", its "weight" among them, are frozen


class GlyphTerm(Term):
    """mean((sigmoid(W e + b) - glyph)^2) for each source token that has a glyph (Cai and Xiong)."""

    @nn.compact
    def __call__(self, model_params: PyTree, sources: Sources) -> Float[Array, ""]:
        glyphs, present = (self.variables["constants"][name] for name in ("glyphs", "present"))
        table, tokens = source_embedding(model_params), sources[0].ravel()
        room = min(len(tokens), len(glyphs))
        distinct, counts = jnp.unique(tokens, return_counts=True, size=room, fill_value=PAD)
        layer = Linear(table.shape[1], glyphs.shape[1], self.dtype, name="drawing")
        matrix, bias, vectors = layer.matrix(), layer.bias, table[distinct]

        def of_first(rows: int) -> Array:
            drawn = nn.sigmoid(matrix(vectors[:rows]) + bias)
            errors = drawn - jnp.take(glyphs, distinct[:rows], 0)
            weights = (counts * jnp.take(present, distinct))[:rows]
            return (weights * jnp.square(errors).mean(-1)).sum()

        # Each distinct token is drawn once. They are usually few, but shapes must be fixed.
        few = max(1, min(room, len(tokens) // 3))
        if not this_device().cheap_branches:
            return of_first(room)
        return jax.lax.cond(counts[few:].any(), lambda: of_first(room), lambda: of_first(few))

    def count(self, sources: Sources) -> Array:
        return self.variables["constants"]["present"][sources[0]].sum()


def glyph_auxiliary(
    glyphs: np.ndarray, present: np.ndarray, dim: int, weight: float, dtype: DTypeLike
) -> Auxiliary:
    """The glyph loss. It starts from the mean glyph, so that only what differs moves a vector."""
    ink = np.clip(glyphs[present].mean(0), 0.01, 0.99)
    kernel = np.random.default_rng(0).uniform(-0.1, 0.1, (dim, len(ink))).astype(np.float32)
    params = {"drawing": {"kernel": kernel, "bias": np.log(ink / (1 - ink))}}
    constants = {"glyphs": glyphs, "present": np.float32(present), "weight": np.float32(weight)}
    return Auxiliary("glyph_loss", GlyphTerm(dtype), {"params": params, "constants": constants})


def source_embedding(params: PyTree) -> Any:
    """The [padded vocabulary, dim] table, which every architecture keeps in this place."""
    return params["encoder"]["embedding"]["table"]
