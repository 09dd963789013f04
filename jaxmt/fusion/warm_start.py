"""Starting a fused model near what its members already know.

Members trained apart use unrelated bases, so mixing their vectors as they are destroys both, and
a random output layer forgets the rest. Every map here is fitted in closed form on a sample.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxmt.data.sequences import Pairs
from jaxmt.fusion import activations, regression
from jaxmt.fusion.activations import Instance, Sample
from jaxmt.fusion.methods import FUSIONS, Fusion
from jaxmt.fusion.regression import Affine, least_squares
from jaxmt.fusion.topologies import member_name

Params = dict[str, Any]
Vectors = dict[str, np.ndarray]


def warm_start(fused: Instance, members: Sequence[Instance], pairs: Pairs) -> Params:
    """The weights of `fused`, which holds its members' already, with its new layers fitted."""
    config, params, gain = fused.network.config, jax.tree.map(np.array, fused.params), 1.0
    if "fusion" in params:
        params["fusion"], gain = FUSIONS.get(config.method, Fusion).as_mean(params["fusion"])
    fused = fused._replace(params=params)
    if config.method == "garmash":  # with an even gate, that is the members' ensemble already
        return _in_float32(params)
    sample = Sample.of(pairs)
    probe = activations.features if config.topology == "N-N" else activations.lstm_internals
    seen = [
        sample.through(reads).collect(member, probe)
        for member, reads in zip(members, config.sources, strict=True)
    ]
    if config.topology == "N-1":
        _join_encoders(params, seen, gain)
        return with_output(params, activations.output_map(members[0]))
    return with_output(params, _join_decoders(fused, members, seen, sample, pairs))


def with_output(params: Params, head: Affine) -> Params:
    """A fusion's weights, with `head` as their output layer."""
    spare = len(params["output"]["bias"]) - len(head[1])
    output = _layer((np.pad(head[0], ((0, 0), (0, spare))), np.pad(head[1], (0, spare))))
    return _in_float32(params | {"output": output})


def _in_float32(params: Params) -> Params:
    return jax.tree.map(lambda x: np.asarray(x, np.float32), params)


def _join_encoders(params: Params, seen: list[Vectors], gain: float) -> None:
    """N-1: each encoder answers the first decoder's queries, in the first encoder's terms."""
    first, combine = seen[0], params[member_name(0)]["context"]["kernel"] / gain
    zoph = "starts_0" in params
    for index, own in enumerate(seen):
        member, identity = params[member_name(index)], np.eye(len(combine))
        basis = least_squares(own["context"], first["context"]) if index else identity
        if index:
            member["keys"]["kernel"] @= least_squares(first["query"], own["query"]).T
        if zoph:  # sums where the others average
            member["context"]["kernel"] = basis @ combine / len(seen)
            start = params[f"starts_{index}"]
            final = least_squares(own["final"], first["final"]) if index else start["basis"]
            start["basis"] = final / len(seen)
        elif index:
            params[f"alignments_{index}"]["basis"] = basis
        else:
            member["context"]["kernel"] = combine


def _share_encoder(params: Params, seen: list[Vectors]) -> None:
    """1-N: each later decoder gets its own encoder's vectors, as estimated from the first's."""
    for index, own in enumerate(seen[1:], 1):
        context = params[member_name(index)]["context"]
        context["kernel"] = least_squares(seen[0]["context"], own["context"]) @ context["kernel"]
        params[f"starts_{index}"]["basis"] = least_squares(seen[0]["final"], own["final"])


def _join_decoders(
    fused: Instance, members: Sequence[Instance], seen: list[Vectors], sample: Sample, pairs: Pairs
) -> Affine:
    """Fit the fusion in place, and give the output layer closest to the members' mean logits."""
    config, params, dim = fused.network.config, fused.params, fused.network.config.member_dim
    kernels, biases = zip(*map(activations.output_map, members), strict=True)
    kernel = np.concatenate([_widen(kernel.T, dim).T for kernel in kernels]) / len(members)
    head = kernel, np.mean(biases, axis=0)
    own = states = np.concatenate([_widen(one["features"], dim) for one in seen], axis=1)
    if config.topology == "1-N":
        _share_encoder(params, seen)
        states = sample.collect(fused, activations.decoder_states)["features"]
        head = regression.compose(regression.affine_least_squares(states, own), head)

    if config.method == "concat":
        counts = pairs.target.counts(kernel.shape[1])
        mix, output = regression.low_rank_head(states, head, counts, config.feature_dim)
        params["fusion"]["mix"] = _layer(mix)
        return output
    first, *others = np.split(states, len(members), axis=1)
    total = first.copy()
    for index, other in enumerate(others, 1):
        params[f"alignments_{index}"]["basis"] = basis = regression.rotation(other, first)
        total += other @ basis
    features = np.tanh(total / len(members))
    return regression.compose(regression.affine_least_squares(features, states), head)


def _widen(x: np.ndarray, dim: int) -> np.ndarray:
    return np.pad(x, ((0, 0), (0, dim - x.shape[1])))


def _layer(affine: Affine) -> Params:
    return {"kernel": affine[0], "bias": affine[1]}
