"""Building the network of any architecture, fused or not."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxmt.config.architecture import Architecture, FusedConfig, Topology
from jaxmt.config.loading import nearest
from jaxmt.errors import UserError
from jaxmt.fusion.methods import FUSIONS
from jaxmt.fusion.rivals import Garmash, Zoph
from jaxmt.fusion.topologies import Fused, NToN, NToOne, OneToN
from jaxmt.models.build import NETWORKS
from jaxmt.models.seq2seq import Seq2Seq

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
        return NETWORKS[architecture.kind](architecture, source_sizes[0], target_size, dtype)
    members = tuple(
        build_network(member, [source_sizes[index] for index in sources], target_size, dtype)
        for member, sources in zip(architecture.members, architecture.sources, strict=True)
    )
    topology = fused_class(architecture.topology, architecture.method)
    return topology(architecture, members, target_size, dtype)
