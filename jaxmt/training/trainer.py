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
from jaxmt.runtime.devices import training_dtype
from jaxmt.runtime.hosts import this_host, wait_for_all
from jaxmt.store.checkpoints import Checkpoint, Progress
from jaxmt.store.model import Model
from jaxmt.training.faults import finite_loss
from jaxmt.training.interrupts import Request
from jaxmt.training.schedule import learning_rate
from jaxmt.training.state import Optimizer, TrainState
from jaxmt.training.step import Knobs, Objective, Report, compiled_step

_STEPS_AHEAD = 2  # of the devices: enough to keep them busy, and few enough to stop at once


class Trainer:
    def __init__(
        self,
        model: Model,
        pairs: Pairs,
        config: TrainConfig,
        *,
        freeze_members: bool = False,
        auxiliaries: Sequence[Auxiliary] = (),
    ) -> None:
        def is_frozen(path: str) -> bool:
            return path.endswith("/basis") or (freeze_members and path.startswith("members_"))

        self.config, self.progress, self.request = config, Progress(), Request.GO_ON
        self.model, self._devices = model, jax.local_device_count()
        pairs = pairs.in_direction(model.right_to_left)
        self.batches = Batches(pairs, config, self._devices * config.accumulate, *this_host())
        planned = math.ceil(config.epochs * self.batches.per_epoch)
        self.total_steps = min(planned, config.max_steps or planned)
        self._stream = self.batches.starting_at(0)
        self._state = TrainState.of(model.params, auxiliaries, Optimizer.of(config), is_frozen)

        terms = tuple((each.name, each.term) for each in auxiliaries)
        network = model.network(training_dtype(config.precision))
        examples = [self._own(batch, Request.GO_ON) for batch in self.batches.examples()]
        objective = Objective(network, terms, config.accumulate)
        self._step = compiled_step(objective, config, self._state, examples)
        wait_for_all()
        # On a copy, so that a batch too large for the device fails now and not within an epoch.
        trial = jax.tree.map(np.array, self._state)
        for example in examples:
            trial, _ = jax.block_until_ready(self._step(trial, example, Knobs.of(config, 0)))

    @property
    def learning_rate(self) -> float:
        return learning_rate(self.config, self.progress, self.total_steps)

    def advance(
        self, steps: int, tick: Callable[[], Request] = lambda: Request.GO_ON
    ) -> dict[str, float]:
        """Take some steps, and give their mean losses and speed.

        A request from any host's `tick` ends them early, at the same step on every host.
        """
        started = time.perf_counter()
        reports: list[Report] = []
        for batch in islice(self._stream, steps):
            knobs = Knobs.of(self.config, self.learning_rate)
            self._state, report = self._step(self._state, self._own(batch, tick()), knobs)
            self.progress = replace(self.progress, step=self.progress.step + 1)
            reports.append(report)
            if len(reports) > _STEPS_AHEAD and reports[-1 - _STEPS_AHEAD].request:
                break
        losses, counts, requests = zip(*jax.device_get(reports), strict=True)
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
            "learning_rate": float(knobs.learning_rate),
            "tokens_per_second": tokens / seconds,
        }

    def checkpoint(self) -> Checkpoint:
        # Copies, since the next step overwrites the donated buffers.
        state = jax.tree.map(np.array, self._state)
        # A step's loss comes before its update, so it does not show what that update broke.
        finite_loss(sum(weights.sum() for weights in state.params.values()), self.progress.step)
        updates = self.model.provenance.get("earlier_updates", 0) + self.progress.step
        speed = round(self.progress.tokens / self.progress.seconds)
        provenance = {**self.model.provenance, "updates": updates, "tokens_per_second": speed}
        model = replace(self.model, params=state.model, provenance=provenance)
        return Checkpoint(model, state.beside_model(), self.progress)

    def restore(self, checkpoint: Checkpoint) -> None:
        self._state = self._state.restored(checkpoint.model.params, checkpoint.trainer)
        self.progress = checkpoint.progress
        self._stream = self.batches.starting_at(self.progress.step)

    def _own(self, batch: Batch, request: Request) -> tuple[Batch, np.ndarray]:
        return batch.shard(self._devices), np.full(self._devices, request, np.int32)
