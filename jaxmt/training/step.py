"""One update, as a pure function, compiled for every device and batch shape."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import Lock
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PyTree

from jaxmt.config.settings import TrainConfig
from jaxmt.data.batches import Batch
from jaxmt.models.auxiliary import Term
from jaxmt.models.dropout import Dropout
from jaxmt.models.seq2seq import Seq2Seq
from jaxmt.models.transformer import Transformer
from jaxmt.runtime.devices import DEVICE_AXIS, cores, data_parallel
from jaxmt.text.vocabulary import PAD
from jaxmt.training.state import Optimizer, TrainState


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

    def rate_of(self, path: str, network: Seq2Seq) -> Any:
        """A Transformer multiplies its embeddings by a large number, so they need no boost."""
        for index in re.findall(r"members_(\d+)/", path):
            network = network.members[int(index)]
        boosted = path.endswith("embedding/table") and not isinstance(network, Transformer)
        return self.embedding_rate if boosted else self.learning_rate


class Objective(NamedTuple):
    network: Seq2Seq
    terms: tuple[tuple[str, Term], ...] = ()
    parts: int = 1  # of a batch, taken one after another


class Report(NamedTuple):
    """What a step tells every host alike."""

    losses: dict[str, Array]  # the mean cross-entropy as "loss", and each auxiliary term
    tokens: Array
    request: Array


def gradients(
    objective: Objective, state: TrainState, batch: PyTree, knobs: Knobs
) -> tuple[PyTree, dict[str, Array], Array]:
    """The gradient of the loss over every device's tokens, its terms, and the target tokens."""
    counts = {"loss": jnp.sum(batch.targets != PAD)}
    for name, term in objective.terms:
        counts[name] = term.bind(state.auxiliary(name)).count(batch.sources)
    # Devices hold unequal numbers of tokens, so a mean of their means would be wrong.
    counts = jax.lax.psum(counts, DEVICE_AXIS)

    def loss(params: PyTree, part: PyTree) -> tuple[Array, dict[str, Array]]:
        """This part's share of each term's mean, and their weighted sum."""
        now, dropout = state._replace(params=params), Dropout(part.seeds, knobs.dropout)
        network = objective.network.bind({"params": now.model})
        summed = network.cross_entropy(part.sources, part.targets, knobs.label_smoothing, dropout)
        total = summed / counts["loss"]
        means = {"loss": total}
        for name, term in objective.terms:
            variables = now.auxiliary(name)
            summed = term.bind(variables)(now.model, part.sources)
            means[name] = summed / jnp.maximum(counts[name], 1)
            total += variables["constants"]["weight"] * means[name]
        return total, means

    gradient, means = jax.lax.psum(
        _summed_over_parts(partial(jax.grad(loss, has_aux=True), state.params), batch, objective),
        DEVICE_AXIS,
    )
    return gradient, means, counts["loss"]


def train_step(
    objective: Objective,
    optimizer: Optimizer,
    state: TrainState,
    own: tuple[Batch, Array],
    knobs: Knobs,
) -> tuple[TrainState, Report]:
    """`own` is what differs by device: its rows, and its host's request."""
    batch, request = own
    gradient, losses, tokens = gradients(objective, state, batch, knobs)
    direction, moments = optimizer.transformation().update(gradient, state.optimizer, state.params)
    updates = {
        path: -knobs.rate_of(path, objective.network) * move for path, move in direction.items()
    }
    state = TrainState(optax.apply_updates(state.params, updates), state.frozen, moments)
    return state, Report(losses, tokens, jax.lax.pmax(request, DEVICE_AXIS))


def compiled_step(
    objective: Objective, config: TrainConfig, state: TrainState, examples: Sequence[Any]
) -> Any:
    """The step, after the examples' shapes have compiled side by side."""
    (step, lock), knobs = _parallel_step(objective, Optimizer.of(config)), Knobs.of(config, 0)
    with lock, ThreadPoolExecutor(min(len(examples), cores())) as pool:
        list(pool.map(lambda own: step.lower(state, own, knobs).compile(), examples))
    return step


@cache
def _parallel_step(objective: Objective, optimizer: Optimizer) -> tuple[Any, Lock]:
    """With a lock, so that of two like trainings side by side only one compiles."""
    return data_parallel(partial(train_step, objective, optimizer)), Lock()


def _summed_over_parts(measure: Any, batch: Batch, objective: Objective) -> PyTree:
    if objective.parts == 1:
        return measure(batch)
    parts = batch.shard(objective.parts)
    shapes = jax.eval_shape(measure, jax.tree.map(lambda x: x[0], parts))
    zeros = jax.tree.map(jnp.zeros_like, shapes)
    return jax.lax.scan(
        lambda sums, part: (optax.tree.add(sums, measure(part)), None), zeros, parts
    )[0]
