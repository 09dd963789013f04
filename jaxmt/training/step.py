"""One update, as a pure function, compiled for every device and batch shape."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, PyTree

from jaxmt.config.settings import TrainConfig
from jaxmt.data.batches import Batch
from jaxmt.models.noise import Noise
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.runtime.devices import DEVICE_AXIS, data_parallel
from jaxmt.text.vocabulary import PAD


class TrainState(NamedTuple):
    params: PyTree  # the trainable ones
    frozen: PyTree
    optimizer: optax.OptState


class Knobs(NamedTuple):
    """Settings that the step takes as arguments, so that changing them compiles nothing."""

    learning_rate: Any
    embedding_rate: Any
    dropout: Any
    label_smoothing: Any

    @classmethod
    def of(cls, config: TrainConfig, learning_rate: float) -> "Knobs":
        rates = learning_rate, learning_rate * config.embedding_rate
        return cls(*np.array([*rates, config.dropout, config.label_smoothing], np.float32))

    def rate_of(self, path: str) -> Any:
        return self.embedding_rate if path.endswith("embedding/table") else self.learning_rate


class Totals(NamedTuple):
    loss: Array
    tokens: Array


class Optimizer(NamedTuple):
    """The direction of an update, which the step scales by the learning rate."""

    name: str
    momentum: float
    clip_norm: float
    weight_decay: float

    @classmethod
    def of(cls, config: TrainConfig) -> "Optimizer":
        return cls(config.optimizer, config.momentum, config.clip_norm, config.weight_decay)

    def transformation(self) -> optax.GradientTransformation:
        direction = {
            "adam": optax.scale_by_adam(b2=0.98),
            "nag": optax.trace(self.momentum, nesterov=True),
            "adadelta": optax.scale_by_adadelta(rho=0.95, eps=1e-6),
        }[self.name]
        decay = [optax.add_decayed_weights(self.weight_decay)] if self.weight_decay else []
        return optax.chain(optax.clip_by_global_norm(self.clip_norm), direction, *decay)


def gradients(
    network: Seq2Seq, state: TrainState, batch: Batch, knobs: Knobs
) -> tuple[PyTree, Totals]:
    """The gradient of the mean loss over every device's target tokens."""

    def summed_loss(params: PyTree) -> Any:
        variables = {"params": whole_params(state._replace(params=params))}
        noise = Noise(jnp.asarray(batch.seeds), knobs.dropout)
        arguments = batch.sources, batch.targets, knobs.label_smoothing, noise
        return network.apply(variables, *arguments, method="cross_entropy")

    loss, summed = jax.value_and_grad(summed_loss)(state.params)
    # Devices hold unequal numbers of tokens, so a mean of their means would be wrong.
    totals = Totals(loss, jnp.sum(batch.targets != PAD))
    summed, totals = jax.lax.psum((summed, totals), DEVICE_AXIS)
    return jax.tree.map(lambda gradient: gradient * (1 / totals.tokens), summed), totals


def train_step(
    network: Seq2Seq, optimizer: Optimizer, state: TrainState, batch: Batch, knobs: Knobs
) -> tuple[TrainState, Totals]:
    mean, totals = gradients(network, state, batch, knobs)
    direction, moments = optimizer.transformation().update(mean, state.optimizer, state.params)
    params = {
        path: weight - knobs.rate_of(path) * direction[path]
        for path, weight in state.params.items()
    }
    return TrainState(params, state.frozen, moments), totals


def initial_state(
    params: PyTree, optimizer: Optimizer, is_frozen: Callable[[str], bool]
) -> TrainState:
    """Split the weights by their paths, such as "members_0/encoder/embedding/table"."""
    flat = flatten_dict(params, sep="/")
    frozen = {path: flat.pop(path) for path in list(flat) if is_frozen(path)}
    moments = jax.eval_shape(optimizer.transformation().init, flat)
    # Every optimiser here starts from zeros, and making them on the host compiles nothing.
    return TrainState(flat, frozen, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), moments))


def whole_params(state: TrainState) -> PyTree:
    return unflatten_dict(state.params | state.frozen, sep="/")


def compile_steps(
    network: Seq2Seq, config: TrainConfig, state: TrainState, examples: Sequence[Batch]
) -> Callable[[TrainState, Batch, Knobs], tuple[TrainState, Totals]]:
    """The step for sharded batches of the examples' shapes, which compile side by side."""
    step, knobs = _parallel_step(network, Optimizer.of(config)), Knobs.of(config, 0)
    with ThreadPoolExecutor(min(len(examples), os.cpu_count() or 1)) as pool:
        programs = pool.map(lambda batch: step.lower(state, batch, knobs).compile(), examples)
        compiled = dict(zip(map(_shape, examples), programs, strict=True))
    return lambda state, batch, knobs: compiled[_shape(batch)](state, batch, knobs)


@cache
def _parallel_step(network: Seq2Seq, optimizer: Optimizer) -> Any:
    return data_parallel(partial(train_step, network, optimizer))


def _shape(batch: Batch) -> tuple[tuple[int, ...], ...]:
    return batch.sources[0].shape, batch.targets.shape
