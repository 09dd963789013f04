"""Building the network of any architecture, fused or not, and its initial weights."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
from flax.traverse_util import path_aware_map
from jax.typing import DTypeLike
from jaxtyping import Array, PyTree

from jaxmt.config.architecture import Architecture, FusedConfig, Topology
from jaxmt.config.settings import FusionConfig
from jaxmt.errors import UserError, nearest
from jaxmt.fusion.methods import FUSIONS
from jaxmt.fusion.rivals import Garmash, Zoph
from jaxmt.fusion.topologies import Fused, NToN, NToOne, OneToN
from jaxmt.models.lstm import LSTM
from jaxmt.models.rnnsearch import RNNSearch
from jaxmt.models.seq2seq import EncoderDecoder, Seq2Seq
from jaxmt.models.sutskever import Sutskever
from jaxmt.models.transformer import Transformer
from jaxmt.plugins import Plugin, Registry

Path = tuple[str, ...]

_SINGLES = Registry[type[EncoderDecoder]](
    "architecture",
    EncoderDecoder,
    {"lstm": LSTM, "sutskever": Sutskever, "rnnsearch": RNNSearch, "transformer": Transformer},
)
_TOPOLOGIES: dict[str, type[Fused]] = {"N-1": NToOne, "N-N": NToN, "1-N": OneToN}
_RIVALS: dict[str, dict[str, type[Fused]]] = {"N-1": {"zoph": Zoph}, "N-N": {"garmash": Garmash}}


def fused_class(topology: Topology, method: str) -> type[Fused]:
    rivals = _RIVALS.get(topology, {})
    if method not in rivals and method not in FUSIONS:
        hint = nearest(method, [*FUSIONS, *rivals])
        raise UserError(f"{topology} has no fusion.method {method!r}; {hint}")
    return rivals.get(method, _TOPOLOGIES[topology])


def plugins_of(shape: Architecture | FusionConfig) -> list[Plugin]:
    """The plugins whose code a network runs, or that a fusion adds to its members'."""
    if isinstance(shape, FusedConfig | FusionConfig):
        members = shape.members if isinstance(shape, FusedConfig) else ()
        found = [FUSIONS.plugin(shape.method), *(p for each in members for p in plugins_of(each))]
    else:
        found = [_SINGLES.plugin(shape.kind)]
    return [plugin for plugin in found if plugin]


def plugin_code(shape: Architecture | FusionConfig) -> dict[str, str]:
    """A hash of each plugin's code, for the key of whatever that code decides."""
    return {plugin.label: plugin.code_digest() for plugin in plugins_of(shape)}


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
