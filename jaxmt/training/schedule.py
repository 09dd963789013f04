"""The learning rate, and what validation does to it. The step takes the rate as an argument."""

import math
from dataclasses import replace

from jaxmt.config.settings import TrainConfig
from jaxmt.store.checkpoints import Progress

_PLATEAU_THRESHOLD = 1e-4  # the relative gain that counts as progress
_WARMUP_DIVISOR = 4  # a short run, as on a small corpus, warms up for a quarter of its steps


def learning_rate(config: TrainConfig, progress: Progress, total_steps: int) -> float:
    """The rate of the next step."""
    step, warmup = progress.step + 1, min(config.warmup_steps, total_steps // _WARMUP_DIVISOR)
    if step <= warmup:
        factor = step / warmup
    elif config.schedule == "linear":
        factor = (total_steps + 1 - step) / (total_steps + 1 - warmup)
    elif config.schedule == "inverse_sqrt":
        factor = math.sqrt(max(warmup, 1) / step)
    else:
        factor = 1
    return config.learning_rate * progress.rate_scale * factor


def after_validation(config: TrainConfig, progress: Progress, loss: float, bleu: float) -> Progress:
    score = bleu if config.select_by == "bleu" else -loss
    if score > progress.best_score:
        progress = replace(progress, best_step=progress.step, best_score=score, stale_validations=0)
    else:
        progress = replace(progress, stale_validations=progress.stale_validations + 1)
    if loss < progress.plateau_loss * (1 - _PLATEAU_THRESHOLD):
        progress = replace(progress, plateau_loss=loss)
    elif config.schedule == "plateau":
        progress = replace(progress, rate_scale=progress.rate_scale * config.plateau_shrink)
    recent = (*progress.recent_steps, progress.step)[-config.keep_checkpoints :]
    return replace(progress, recent_steps=recent)


def is_over(config: TrainConfig, progress: Progress, total_steps: int) -> bool:
    shrunk = config.learning_rate * progress.rate_scale
    return (
        progress.step >= total_steps
        or (progress.rate_scale < 1 and shrunk < config.min_learning_rate)
        or (config.patience is not None and progress.stale_validations >= config.patience)
    )
