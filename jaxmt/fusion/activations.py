"""What networks compute on a sample of the training pairs, for fitting a warm start."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, PyTree

from jaxmt.data.sequences import Pairs
from jaxmt.models.dropout import NO_DROPOUT
from jaxmt.models.seq2seq import Seq2Seq, Sources, Tokens
from jaxmt.text.vocabulary import PAD

_SAMPLE_TOKENS = 50_000
_BATCH_TOKENS = 4096

Probe = Callable[[Any, Sources, Tokens], dict[str, Array]]
"""Vectors from a bound network: [batch, target, dim], or [batch, dim] for whole sentences."""


class Instance(NamedTuple):
    """A network with its weights."""

    network: Seq2Seq
    params: PyTree


class Sample(NamedTuple):
    """A random part of the training pairs, as padded batches of sources and targets."""

    batches: list[tuple[tuple[np.ndarray, ...], np.ndarray]]

    @classmethod
    def of(cls, pairs: Pairs) -> "Sample":
        """Batches of one shape, which leaves out the longest tenth of each side."""
        sides = [lengths[pairs.usable] for lengths in (pairs.source_lengths, pairs.target.lengths)]
        source, target = (int(np.quantile(side, 0.9, method="higher")) for side in sides)
        short = pairs.usable[(sides[0] <= source) & (sides[1] <= target)]
        order = np.random.default_rng(0).permutation(short)
        chosen = order[pairs.target.lengths[order].cumsum() <= _SAMPLE_TOKENS]
        rows = max(1, _BATCH_TOKENS // target)
        return cls(
            [
                (
                    tuple(side.pad(lines, rows, source) for side in pairs.sources),
                    pairs.target.pad(lines, rows, target),
                )
                for lines in np.split(chosen, range(rows, len(chosen), rows))
            ]
        )

    def through(self, pipelines: tuple[int, ...]) -> "Sample":
        """The sample as a member that reads only some of the sources sees it."""
        return Sample([(tuple(s[at] for at in pipelines), t) for s, t in self.batches])

    def collect(self, model: Instance, probe: Probe) -> dict[str, np.ndarray]:
        """Each of the probe's vectors, a row for each real token or sentence."""
        network, params, found = model.network, jax.device_put(model.params), []
        for sources, targets in self.batches:
            vectors = jax.device_get(_run(probe, network, params, sources, targets))
            real = targets != PAD
            found.append({k: x[real if x.ndim == 3 else real[:, 0]] for k, x in vectors.items()})
        return {name: np.concatenate([one[name] for one in found]) for name in found[0]}


def features(network: Seq2Seq, sources: Sources, targets: Tokens) -> dict[str, Array]:
    return {"features": network.decode(sources, targets).features}


def lstm_internals(lstm: Any, sources: Sources, targets: Tokens) -> dict[str, Array]:
    encoded, decoded = lstm.encoder(sources[0], NO_DROPOUT), lstm.decode(sources, targets)
    return {
        "features": decoded.features,
        "query": decoded.query,
        "context": decoded.attention @ encoded.states,
        "final": encoded.final,
    }


def decoder_states(one_to_n: Any, sources: Sources, targets: Tokens) -> dict[str, Array]:
    """The attentional states of a 1-N model's decoders, side by side, before they are fused."""
    stacked = one_to_n.unroll(sources, targets).features.swapaxes(0, 1)
    return {"features": stacked.reshape(*targets.shape, -1)}


def output_map(model: Instance) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias that take a model's features to its logits, multiplied out."""
    probes = np.eye(model.network.config.feature_dim + 1, dtype=np.float32)[:, 1:]
    logits = np.asarray(_logits(model.network, model.params, probes))
    size = model.network.target_size
    return logits[1:, :size] - logits[0, :size], logits[0, :size]


@partial(jax.jit, static_argnums=(0, 1))
def _run(probe: Probe, network: Seq2Seq, params: Any, sources: Sources, targets: Tokens) -> Any:
    return probe(network.bind({"params": params}), sources, targets)


@partial(jax.jit, static_argnums=0)
def _logits(network: Seq2Seq, params: Any, features: Array) -> Array:
    return network.bind({"params": params}).logits(features).values()
