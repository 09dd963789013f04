"""The learning rate, and what validation does to it. The step takes the rate as an argument."""

import math
from dataclasses import replace

from jaxmt.config.settings import TrainConfig
from jaxmt.store.checkpoints import Progress

_PLATEAU_THRESHOLD = 1e-4  # the relative gain that counts as progress
# On a small corpus the warm-up is cut to this, or on a linear schedule to a quarter of the run.
_WARMUP_EPOCHS = 10


def learning_rate(
    config: TrainConfig, progress: Progress, total_steps: int, per_epoch: int
) -> float:
    """The learning rate of the next step. Only the linear schedule depends on `total_steps`."""
    longest = total_steps // 4 if config.schedule == "linear" else _WARMUP_EPOCHS * per_epoch
    step, warmup = progress.step + 1, min(config.warmup_steps, longest)
    if step <= warmup:
        factor = step / warmup
    elif config.schedule == "linear":
        factor = (total_steps + 1 - step) / (total_steps + 1 - warmup)
    elif config.schedule == "inverse_sqrt":
        factor = math.sqrt(max(warmup, 1) / step)
    else:
        factor = 1
    return config.learning_rate * progress.rate_scale * factor


def with_best(config: TrainConfig, progress: Progress, loss: float, bleu: float) -> Progress:
    """Record the dev scores of the best checkpoint."""
    score = bleu if config.select_by == "bleu" else -loss
    return replace(progress, best_score=score, best_loss=loss, best_bleu=bleu)


def after_validation(
    config: TrainConfig, progress: Progress, loss: float, bleu: float, *, regular: bool = True
) -> Progress:
    """Update the best checkpoint, early stopping and the plateau schedule.

    A validation that is not `regular` falls at a run's last step. It leaves the schedule alone, so
    that the run, if made longer, goes on as one that was never stopped.
    """
    recent = (*progress.recent_steps, progress.step)[-config.keep_checkpoints :]
    progress = replace(progress, recent_steps=recent)
    candidate = with_best(config, replace(progress, best_step=progress.step), loss, bleu)
    if improved := candidate.best_score > progress.best_score:
        progress = candidate
    if not regular:
        return progress
    progress = replace(
        progress, stale_validations=0 if improved else progress.stale_validations + 1
    )
    if loss < progress.plateau_loss * (1 - _PLATEAU_THRESHOLD):
        return replace(progress, plateau_loss=loss)
    shrink = config.plateau_shrink if config.schedule == "plateau" else 1
    return replace(progress, rate_scale=progress.rate_scale * shrink)


def is_over(config: TrainConfig, progress: Progress, total_steps: int) -> bool:
    shrunk = config.learning_rate * progress.rate_scale
    return (
        progress.step >= total_steps
        or (progress.rate_scale < 1 and shrunk < config.min_learning_rate)
        or (config.patience is not None and progress.stale_validations >= config.patience)
    )
