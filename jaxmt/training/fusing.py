"""Trained members as one fused model, ready to train on."""

from collections.abc import Sequence
from dataclasses import replace

from jaxmt.config.architecture import Architecture, FusedConfig, LSTMConfig
from jaxmt.config.settings import FusionConfig
from jaxmt.data.sequences import Pairs
from jaxmt.errors import UserError
from jaxmt.fusion.activations import Instance, output_map
from jaxmt.fusion.topologies import member_name
from jaxmt.fusion.warm_start import warm_start, with_output
from jaxmt.store.model import Model, shared_pipelines


def fuse(members: Sequence[Model], config: FusionConfig, pairs: Pairs) -> Model:
    """Build the fusion of `members`. `pairs` has a source for each of their shared pipelines."""
    architectures = tuple(member.architecture for member in members)
    check_members(architectures, config)
    if len({member.right_to_left for member in members}) > 1:
        raise UserError(
            "Models of opposite directions cannot be fused; give both to `jaxmt translate`."
        )
    sources, reads = shared_pipelines(members)
    warm = config.start == "warm"
    architecture = FusedConfig(
        topology=config.topology,
        method=config.method,
        members=architectures,
        sources=reads,
        aligned=warm,
        gate_dim=config.gate_dim,
        wide=config.wide and config.method == "concat" and config.topology != "N-1",
    )
    trained = {member_name(index): member.params for index, member in enumerate(members)}
    blank = replace(members[0], architecture=architecture, sources=sources)
    model = blank.initialized(config.train.seed, known=trained)
    fused, *parts = (Instance(each.network(), each.params) for each in (model, *members))
    if warm:
        pairs = pairs.in_direction(model.right_to_left)
        return replace(model, params=warm_start(fused, parts, pairs))
    if config.topology == "N-1":  # the paper draws the output layer only where it fuses decoders
        return replace(model, params=with_output(model.params, output_map(parts[0])))
    return model


def check_members(architectures: Sequence[Architecture], config: FusionConfig) -> None:
    alike = len(set(architectures)) == 1 and isinstance(architectures[0], LSTMConfig)
    if config.topology != "N-N" and not alike:
        raise UserError(
            f"{config.topology} fusion needs LSTM members of one shape; "
            "fusion.topology=N-N takes any."
        )
