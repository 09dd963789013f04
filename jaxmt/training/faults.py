"""Divergence and lack of memory, as messages that name the settings to change."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from jaxmt.errors import UserError


class DivergedError(ArithmeticError):
    pass


def finite_loss(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise DivergedError(f"The loss is not finite by step {step:,}")
    return float(loss)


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
        exhausted = "RESOURCE_EXHAUSTED" in str(error) or "out of memory" in str(error).lower()
        if not (exhausted or isinstance(error, MemoryError)):
            raise
        raise UserError(
            f"A batch does not fit the device; raise {group}.accumulate, which keeps the result "
            f"and the checkpoints, or lower {group}.batch_tokens."
        ) from error
