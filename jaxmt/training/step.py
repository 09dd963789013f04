"""One update, as a pure function, compiled for every device and batch shape."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import Lock
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PyTree

from jaxmt.data.batches import Batch
from jaxmt.models.auxiliary import Term
from jaxmt.models.consistency import loss_and_divergence
from jaxmt.models.dropout import Dropout
from jaxmt.models.roles import Role, frozen, roles_of
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.runtime.cores import cores
from jaxmt.runtime.devices import DEVICE_AXIS, data_parallel, memory_pressure
from jaxmt.text.vocabulary import PAD
from jaxmt.training.optimizer import OptimizerConfig, make_optimizer
from jaxmt.training.state import AUXILIARY, TrainState, model_params


class Hyperparameters(NamedTuple):
    """Scalars that the step takes as arguments, so that changing them compiles nothing."""

    learning_rate: Any
    embedding_learning_rate: Any
    dropout: Any
    label_smoothing: Any


class Objective(NamedTuple):
    """What is minimised, and over which weights."""

    network: Seq2Seq
    terms: tuple[tuple[str, Term], ...] = ()
    microbatches: int = 1  # parts of a batch, whose gradients are accumulated
    freeze_members: bool = False
    consistency: float = 0  # the weight of R-Drop's term

    def roles(self, params: PyTree) -> PyTree:
        """The roles of a `TrainState`'s weights."""
        roles = self.network.roles(model_params(params))
        terms = {
            name: frozen(own) | {"params": roles_of(own["params"])}
            for name, own in params[AUXILIARY].items()
        }
        roles = self.network.with_frozen_members(roles) if self.freeze_members else roles
        return roles | {AUXILIARY: terms}


class StepMetrics(NamedTuple):
    """What a step tells every host alike."""

    losses: dict[str, Array]  # the mean cross-entropy as "loss", and each auxiliary term
    tokens: Array
    request: Array


def gradients(
    objective: Objective, params: PyTree, batch: PyTree, hyper: Hyperparameters
) -> tuple[PyTree, dict[str, Array], Array]:
    """The gradient of the loss over every device's tokens, its terms, and the target tokens."""
    counts = {"loss": jnp.sum(batch.targets != PAD)}
    for name, term in objective.terms:
        counts[name] = term.bind(params[AUXILIARY][name]).count(batch.sources)
    # Devices hold unequal numbers of tokens, so a mean of their means would be wrong.
    counts = jax.lax.psum(counts, DEVICE_AXIS)

    def loss(params: PyTree, part: PyTree) -> tuple[Array, dict[str, Array]]:
        """This microbatch's share of each term's mean, and their weighted sum."""
        params = jax.tree.map(_constant_if_frozen, params, objective.roles(params))
        model, dropout = model_params(params), Dropout(part.seeds, hyper.dropout)
        network = objective.network.bind({"params": model})
        inputs = part.sources, part.targets, hyper.label_smoothing, dropout
        if objective.consistency:
            summed, divergence = loss_and_divergence(network, *inputs)
            means = {"loss": summed / counts["loss"], "divergence": divergence / counts["loss"]}
            total = means["loss"] + objective.consistency * means["divergence"]
        else:
            total = network.cross_entropy(*inputs) / counts["loss"]
            means = {"loss": total}
        for name, term in objective.terms:
            variables = params[AUXILIARY][name]
            means[name] = term.bind(variables)(model, part.sources) / jnp.maximum(counts[name], 1)
            total += variables["constants"]["weight"] * means[name]
        return total, means

    own = _accumulate(partial(jax.grad(loss, has_aux=True), params), batch, objective.microbatches)
    gradient, means = jax.lax.psum(own, DEVICE_AXIS)
    return gradient, means, counts["loss"]


def train_step(
    objective: Objective,
    config: OptimizerConfig,
    state: TrainState,
    shard: tuple[Batch, Array],
    hyper: Hyperparameters,
) -> tuple[TrainState, StepMetrics]:
    """Update the weights. `shard` is what differs by device: its rows, and its host's request."""
    batch, request = shard
    gradient, losses, tokens = gradients(objective, state.params, batch, hyper)
    rates = hyper.learning_rate, hyper.embedding_learning_rate
    optimizer = make_optimizer(config, objective.roles(state.params), *rates)
    updates, optimizer_state = optimizer.update(gradient, state.optimizer, state.params)
    state = TrainState(optax.apply_updates(state.params, updates), optimizer_state)
    return state, StepMetrics(losses, tokens, jax.lax.pmax(request, DEVICE_AXIS))


def compiled_step(
    objective: Objective,
    config: OptimizerConfig,
    examples: Sequence[tuple],
    rematerialize: bool | None,
) -> Any:
    """The parallel step, after compiling it for each example of its arguments, side by side.

    Unless told whether to, it rematerialises if it would otherwise not fit the device.
    """
    frugal = objective._replace(network=objective.network.rematerialized())
    step, lock = _parallel_step(frugal if rematerialize else objective, config)
    with lock, ThreadPoolExecutor(min(len(examples), cores())) as pool:
        # Lowering holds Python's lock, so only compiling gains from threads.
        compiling = [pool.submit(step.lower(*arguments).compile) for arguments in examples]
        programs = [each.result() for each in compiling]
    if rematerialize is None and max(map(memory_pressure, programs)) > 1:
        return compiled_step(objective, config, examples, rematerialize=True)
    return step


@cache
def _parallel_step(objective: Objective, config: OptimizerConfig) -> tuple[Any, Lock]:
    """The step, and a lock, so that of two like trainings side by side only one compiles."""
    return data_parallel(partial(train_step, objective, config)), Lock()


def _constant_if_frozen(weight: Array, role: Role) -> Array:
    return jax.lax.stop_gradient(weight) if role == Role.FROZEN else weight


def _accumulate(measure: Callable[[Batch], PyTree], batch: Batch, microbatches: int) -> PyTree:
    if microbatches == 1:
        return measure(batch)
    parts = batch.shard(microbatches)
    shapes = jax.eval_shape(measure, jax.tree.map(lambda x: x[0], parts))
    zeros = jax.tree.map(jnp.zeros_like, shapes)
    return jax.lax.scan(
        lambda sums, part: (optax.tree.add(sums, measure(part)), None), zeros, parts
    )[0]
