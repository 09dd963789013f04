"""Divergence and lack of memory, as messages that name the settings to change."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from jaxmt.errors import UserError
from jaxmt.runtime.devices import is_out_of_memory
from jaxmt.store.checkpoints import Progress
from jaxmt.training.log import Record

_CLEARLY = 1.1


class DivergedError(ArithmeticError):
    pass


def finite_loss(loss: float, step: int, limit: float = math.inf) -> float:
    if not math.isfinite(loss):
        raise DivergedError(f"The loss is not finite by step {step:,}")
    if loss > limit:
        raise DivergedError(f"The loss has diverged to {loss:.3g} by step {step:,}")
    return float(loss)


def check_learnt(progress: Progress, log: list[Record]) -> None:
    """Refuse a finished training that is clearly worse than its start, on train and on dev."""
    losses = [record["loss"] for record in log if "loss" in record]
    if losses and min(losses[-1], progress.best_loss) > _CLEARLY * progress.initial_loss:
        raise DivergedError(
            f"The dev loss has diverged from {progress.initial_loss:.3g} "
            f"to {progress.best_loss:.3g} by step {progress.step:,}"
        )


@contextmanager
def explained_faults(group: str) -> Iterator[None]:
    """Turn both faults into advice on the settings in `group`, such as "fusion.train"."""
    try:
        yield
    except DivergedError as error:
        raise UserError(
            f"{error}; the checkpoints before it are kept. "
            f"Lower {group}.learning_rate or {group}.clip_norm."
        ) from error
    except (jax.errors.JaxRuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            f"A batch does not fit the device; raise {group}.accumulate, which keeps the result "
            f"and the checkpoints, or lower {group}.batch_tokens."
        ) from error
