"""A model's weights on the devices, and the steps that move them."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import jax
import numpy as np

from jaxmt.config.settings import TrainConfig
from jaxmt.data.batches import Batches
from jaxmt.data.sequences import Pairs
from jaxmt.errors import UserError
from jaxmt.inference.model import Model
from jaxmt.runtime.devices import training_dtype
from jaxmt.training.checkpoints import Checkpoint
from jaxmt.training.schedule import Progress, learning_rate
from jaxmt.training.step import Knobs, Optimizer, compile_steps, initial_state, whole_params


class Trainer:
    def __init__(
        self, model: Model, pairs: Pairs, config: TrainConfig, *, freeze_members: bool = False
    ) -> None:
        self.config, self.progress = config, Progress()
        self._model, self._freeze_members = model, freeze_members
        self._devices = jax.local_device_count()
        self.batches = Batches(pairs, config, self._devices)
        planned = math.ceil(config.epochs * self.batches.per_epoch)
        self.total_steps = min(planned, config.max_steps or planned)
        self._state = initial_state(model.params, Optimizer.of(config), self._is_frozen)
        network = model.network(training_dtype(config.precision))
        examples = [batch.shard(self._devices) for batch in self.batches.examples()]
        self._step = compile_steps(network, config, self._state, examples)
        self._stream = self.batches.starting_at(0)

    @property
    def learning_rate(self) -> float:
        return learning_rate(self.config, self.progress, self.total_steps)

    def advance(self, steps: int, tick: Callable[[], None] = lambda: None) -> dict[str, float]:
        """Take some steps, and give their mean loss and speed.

        Steps are dispatched without waiting, so the host builds batches while the devices work.
        """
        started, results = time.perf_counter(), []
        try:
            for batch in islice(self._stream, steps):
                knobs = Knobs.of(self.config, self.learning_rate)
                self._state, totals = self._step(self._state, batch.shard(self._devices), knobs)
                self.progress = replace(self.progress, step=self.progress.step + 1)
                results.append(totals)
                tick()
            losses, counts = zip(*jax.device_get(results), strict=True)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise UserError("A batch does not fit the device; lower train.batch_tokens.") from error
        seconds, tokens = time.perf_counter() - started, sum(map(int, counts))
        self.progress = replace(
            self.progress,
            tokens=self.progress.tokens + tokens,
            seconds=self.progress.seconds + seconds,
        )
        return {
            "loss": finite_loss(sum(map(float, losses)) / tokens, self.progress.step),
            "learning_rate": float(knobs.learning_rate),
            "tokens_per_second": tokens / seconds,
        }

    def checkpoint(self) -> Checkpoint:
        # Copies, since the next step overwrites the donated buffers.
        state = jax.tree.map(np.array, self._state)
        updates = self._model.provenance.get("earlier_updates", 0) + self.progress.step
        speed = round(self.progress.tokens / self.progress.seconds)
        provenance = {**self._model.provenance, "updates": updates, "tokens_per_second": speed}
        model = replace(self._model, params=whole_params(state), provenance=provenance)
        return Checkpoint(model, jax.tree.leaves(state.optimizer), self.progress)

    def restore(self, checkpoint: Checkpoint) -> None:
        state = initial_state(checkpoint.model.params, Optimizer.of(self.config), self._is_frozen)
        moments = jax.tree.unflatten(jax.tree.structure(state.optimizer), checkpoint.optimizer)
        self._state, self.progress = state._replace(optimizer=moments), checkpoint.progress
        self._stream = self.batches.starting_at(self.progress.step)

    def _is_frozen(self, path: str) -> bool:
        return path.endswith("/basis") or (self._freeze_members and path.startswith("members_"))


def finite_loss(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise UserError(
            f"The loss is {loss} by step {step:,}; the checkpoints before it are kept. "
            "Lower train.learning_rate or train.clip_norm."
        )
    return loss
