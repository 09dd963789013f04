"""A model's weights on the devices, and the steps that move them."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

import jax
import numpy as np

from jaxmt.config.settings import TrainConfig
from jaxmt.data.batches import Batch, Batches
from jaxmt.data.sequences import Pairs
from jaxmt.models.auxiliary import Auxiliary
from jaxmt.runtime.devices import replicated, training_dtype
from jaxmt.runtime.hardware import this_device
from jaxmt.runtime.hosts import this_host, wait_for_all
from jaxmt.store.checkpoints import Checkpoint, Progress
from jaxmt.store.model import Model
from jaxmt.training.faults import finite_loss
from jaxmt.training.interrupts import Request
from jaxmt.training.optimizer import OptimizerConfig, make_optimizer
from jaxmt.training.prefetch import prefetched
from jaxmt.training.schedule import learning_rate
from jaxmt.training.state import AUXILIARY, TrainState, model_params
from jaxmt.training.step import Hyperparameters, Objective, StepMetrics, compiled_step


class Trainer:
    """Trains a model on its pairs, a few steps at a time, and can save and restore its place."""

    def __init__(
        self,
        model: Model,
        pairs: Pairs,
        config: TrainConfig,
        *,
        freeze_members: bool = False,
        auxiliaries: Sequence[Auxiliary] = (),
    ) -> None:
        self.config, self.progress, self.request = config, Progress(), Request.GO_ON
        self.model, self._devices = model, jax.local_device_count()
        pairs = pairs.in_direction(model.right_to_left)
        network = model.network(training_dtype(config.precision))
        pack = config.pack and network.reads_packed_rows and not config.batch_sentences
        batching = replace(config, pack=pack)
        self.batches = Batches(pairs, batching, self._devices * config.accumulate, *this_host())
        planned = math.ceil(config.epochs * self.batches.per_epoch)
        self.total_steps = min(planned, config.max_steps or planned)
        self._stream = prefetched(self.batches.starting_at(0))

        terms = tuple((each.name, each.term) for each in auxiliaries)
        objective = Objective(network, terms, config.accumulate, freeze_members, config.consistency)
        params = model.params | {AUXILIARY: {each.name: each.variables for each in auxiliaries}}
        optimizer = OptimizerConfig.of(config)
        init = jax.jit(make_optimizer(optimizer, objective.roles(params)).init)
        self._state = TrainState(params, jax.device_get(init(params)))

        shards = [self._shard(batch, Request.GO_ON) for batch in self.batches.examples()]
        idle = self._hyperparameters(0)
        trial = replicated(jax.tree.map(np.array, self._state))
        examples = [(trial, shard, idle) for shard in shards]
        self._step = compiled_step(objective, optimizer, examples, config.rematerialize)
        wait_for_all()
        # On a copy, so that a batch too large for the device fails now and not within an epoch.
        for shard in shards:
            trial, _ = jax.block_until_ready(self._step(trial, shard, idle))

    @property
    def learning_rate(self) -> float:
        return learning_rate(self.config, self.progress, self.total_steps, self.batches.per_epoch)

    def advance(
        self, steps: int, tick: Callable[[], Request] = lambda: Request.GO_ON
    ) -> dict[str, float]:
        """Take some steps, and give their mean losses and speed.

        A request from any host's `tick` ends them early, at the same step on every host.
        """
        started, ahead = time.perf_counter(), this_device().steps_ahead
        pending: list[StepMetrics] = []
        self._state = replicated(self._state)  # only now, so that a restored one is never a second
        for batch in islice(self._stream, steps):
            hyper = self._hyperparameters(self.learning_rate)
            self._state, metrics = self._step(self._state, self._shard(batch, tick()), hyper)
            self.progress = replace(self.progress, step=self.progress.step + 1)
            pending.append(metrics)
            if len(pending) > ahead and pending[-1 - ahead].request:
                break
        losses, counts, requests = zip(*jax.device_get(pending), strict=True)
        seconds, tokens = time.perf_counter() - started, sum(map(int, counts))
        self.request = Request(int(max(requests)))
        self.progress = replace(
            self.progress,
            tokens=self.progress.tokens + tokens,
            seconds=self.progress.seconds + seconds,
        )
        means = {
            name: np.average([each[name] for each in losses], weights=counts) for name in losses[0]
        }
        return {name: finite_loss(mean, self.progress.step) for name, mean in means.items()} | {
            "learning_rate": float(hyper.learning_rate),
            "tokens_per_second": tokens / seconds,
        }

    def checkpoint(self) -> Checkpoint:
        # Copies, since the next step overwrites the donated buffers.
        state = jax.tree.map(np.array, jax.device_get(self._state))
        # A step's loss comes before its update, so it does not show what that update broke.
        finite_loss(sum(x.sum() for x in jax.tree.leaves(state.params)), self.progress.step)
        updates = self.model.provenance.get("earlier_updates", 0) + self.progress.step
        speed = round(self.progress.tokens / self.progress.seconds)
        provenance = {**self.model.provenance, "updates": updates, "tokens_per_second": speed}
        model = replace(self.model, params=model_params(state.params), provenance=provenance)
        return Checkpoint(model, state.beside_model(), self.progress)

    def restore(self, checkpoint: Checkpoint) -> None:
        self._state = self._state.restored(checkpoint.model.params, checkpoint.trainer)
        self.progress = checkpoint.progress
        self._stream = prefetched(self.batches.starting_at(self.progress.step))

    def _hyperparameters(self, rate: float) -> Hyperparameters:
        config = self.config
        values = rate, rate * config.embedding_rate, config.dropout, config.label_smoothing
        return Hyperparameters(*np.array(values, np.float32))

    def _shard(self, batch: Batch, request: Request) -> tuple[Batch, np.ndarray]:
        return batch.shard(self._devices), np.full(self._devices, request, np.int32)
