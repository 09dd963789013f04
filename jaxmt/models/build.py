"""The network of each single architecture, and any network's initial weights."""

from functools import partial

import jax
import jax.numpy as jnp
from flax.traverse_util import path_aware_map
from jaxtyping import Array, PyTree

from jaxmt.models.lstm import LSTM
from jaxmt.models.rnnsearch import RNNSearch
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.models.sutskever import Sutskever
from jaxmt.models.transformer import Transformer

Path = tuple[str, ...]

NETWORKS = {
    "lstm": LSTM,
    "sutskever": Sutskever,
    "rnnsearch": RNNSearch,
    "transformer": Transformer,
}


@partial(jax.jit, static_argnames=("network", "source_count", "known"))
def initial_params(
    network: Seq2Seq, source_count: int, seed: int | Array, known: frozenset[Path] = frozenset()
) -> PyTree:
    """Random weights, except those at `known` paths, which are left out and cost no compiling."""
    sources = (jnp.zeros((1, 1), jnp.int32),) * source_count
    # Of JAX's generators, rbg compiles fastest.
    params = network.init(jax.random.key(seed, impl="rbg"), sources)["params"]
    return path_aware_map(lambda path, leaf: None if path in known else leaf, params)
