"""Building the network of any architecture, fused or not, and its initial weights."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
from flax.traverse_util import path_aware_map
from jax.typing import DTypeLike
from jaxtyping import Array, PyTree

from jaxmt.config.architecture import Architecture, FusedConfig, Topology
from jaxmt.config.loading import nearest
from jaxmt.errors import UserError
from jaxmt.fusion.methods import FUSIONS
from jaxmt.fusion.rivals import Garmash, Zoph
from jaxmt.fusion.topologies import Fused, NToN, NToOne, OneToN
from jaxmt.models.lstm import LSTM
from jaxmt.models.rnnsearch import RNNSearch
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.models.sutskever import Sutskever
from jaxmt.models.transformer import Transformer

Path = tuple[str, ...]

_SINGLES = {
    "lstm": LSTM,
    "sutskever": Sutskever,
    "rnnsearch": RNNSearch,
    "transformer": Transformer,
}
_TOPOLOGIES: dict[str, type[Fused]] = {"N-1": NToOne, "N-N": NToN, "1-N": OneToN}
_RIVALS: dict[str, dict[str, type[Fused]]] = {"N-1": {"zoph": Zoph}, "N-N": {"garmash": Garmash}}


def fused_class(topology: Topology, method: str) -> type[Fused]:
    known = dict.fromkeys(FUSIONS, _TOPOLOGIES[topology]) | _RIVALS.get(topology, {})
    if method not in known:
        raise UserError(f"{topology} has no fusion.method {method!r}; {nearest(method, known)}")
    return known[method]


def build_network(
    architecture: Architecture,
    source_sizes: Sequence[int],
    target_size: int,
    dtype: DTypeLike = jnp.float32,
) -> Seq2Seq:
    if not isinstance(architecture, FusedConfig):
        return _SINGLES[architecture.kind](architecture, target_size, dtype, source_sizes[0])
    members = tuple(
        build_network(member, [source_sizes[index] for index in sources], target_size, dtype)
        for member, sources in zip(architecture.members, architecture.sources, strict=True)
    )
    topology = fused_class(architecture.topology, architecture.method)
    return topology(architecture, target_size, dtype, members)


@partial(jax.jit, static_argnames=("network", "source_count", "known"))
def initial_params(
    network: Seq2Seq, source_count: int, seed: int | Array, known: frozenset[Path] = frozenset()
) -> PyTree:
    """Random weights, except those at `known` paths, which are left out and cost no compiling."""
    sources = (jnp.zeros((1, 1), jnp.int32),) * source_count
    # Of JAX's generators, rbg compiles fastest.
    params = network.init(jax.random.key(seed, impl="rbg"), sources)["params"]
    return path_aware_map(lambda path, leaf: None if path in known else leaf, params)
