"""The training loop: steps, logging, validation and checkpoints, for any network."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from jaxmt.config.settings import Precision
from jaxmt.console import notice, progress_task, rough_duration
from jaxmt.data.corpus import Parallel
from jaxmt.inference.translator import Translator
from jaxmt.io.folders import json_digest
from jaxmt.metrics.scores import bleu
from jaxmt.runtime.hosts import on_first
from jaxmt.store.checkpoints import (
    Progress,
    checkpoint_folder,
    last_whole_step,
    load_checkpoint,
)
from jaxmt.store.model import Model
from jaxmt.training.faults import finite_loss
from jaxmt.training.interrupts import Request, Stopped, deferred_signals, is_signalled
from jaxmt.training.log import Log
from jaxmt.training.saving import Saver
from jaxmt.training.schedule import after_validation, is_over, with_best
from jaxmt.training.trainer import Trainer

_DIVERGED = 4


def train(
    trainer: Trainer,
    dev: Parallel,
    run: Path,
    name: str,
    saved: Callable[[], None] = lambda: None,
    later_work: float = 0,
) -> Progress:
    """Train to the end, from `run`'s last checkpoint if it has one. Each save calls `saved`.

    `later_work` is how many times as long as this training the rest of the run will train.
    """
    config, per_epoch = trainer.config, trainer.batches.per_epoch
    if last := on_first(lambda: last_whole_step(run)):
        trainer.restore(load_checkpoint(run, last))
        notice(f"{name}: resuming from step {last:,}.")
    trainer.progress = _measured_on(dev, trainer, run)
    # A loss far above both the first and that of guessing evenly has diverged, though it is finite.
    guessing = math.log(len(trainer.model.target.vocabulary))
    limit = _DIVERGED * max(trainer.progress.initial_loss, guessing)
    validate_every, is_forecast = config.validate_every or per_epoch, False

    def tick() -> Request:
        update(completed=trainer.progress.step)
        return Request.STOP if is_signalled() else Request(saver.is_due(config.save_minutes))

    with (
        deferred_signals(),
        Saver(run, saved) as saver,
        closing(Log(run, trainer.progress.step)) as log,
        progress_task(name, trainer.total_steps) as update,
    ):
        while not is_over(config, trainer.progress, trainer.total_steps):
            step = trainer.progress.step
            due = min(_next_multiple(step, validate_every), trainer.total_steps)
            measures = trainer.advance(
                min(_next_multiple(step, config.log_every), due) - step, tick
            )
            step = trainer.progress.step
            if not is_forecast and step < trainer.total_steps:
                notice(f"{name}: {_forecast(trainer, later_work)}")
            is_forecast = True
            log.write(step, epoch=step / per_epoch, **measures)
            finite_loss(measures["loss"], step, limit)
            update(description=f"{name}: loss {measures['loss']:.2f}")
            if step == due:
                checkpoint = trainer.checkpoint()
                loss, score = validate(checkpoint.model, dev, config.precision)
                progress = after_validation(
                    config,
                    trainer.progress,
                    finite_loss(loss, step, limit),
                    score,
                    regular=step % validate_every == 0,
                )
                trainer.progress = progress
                log.write(step, epoch=step / per_epoch, dev_loss=loss, dev_bleu=score)
                saver.save(checkpoint._replace(progress=progress))
                speed = progress.tokens / progress.seconds
                notice(
                    f"{name}: epoch {step / per_epoch:.3g}, step {step:,}: dev loss {loss:.3f}, "
                    f"greedy BLEU {score:.1f}, {speed:,.0f} tokens/s."
                )
            elif trainer.request:
                saver.save(trainer.checkpoint())
            if trainer.request == Request.STOP:
                saver.wait()
                notice(f"{name}: saved step {step:,}.")
                raise Stopped
    return trainer.progress


def _forecast(trainer: Trainer, later_work: float) -> str:
    """Say how long the steps that are left should take, at the pace so far."""
    progress, config = trainer.progress, trainer.config
    whole = trainer.total_steps * progress.seconds / progress.step
    left = whole - progress.seconds
    bound = "at most" if config.patience or config.schedule == "plateau" else "about"
    forecast = f"expect {bound} {rough_duration(left)} of training"
    if later_work:
        forecast += f", and {rough_duration(left + later_work * whole)} for the whole run's"
    return f"{forecast}."


def _measured_on(dev: Parallel, trainer: Trainer, run: Path) -> Progress:
    """Bring the progress's scores up to date, at the start or after a change of dev set."""
    config, progress, digest = trainer.config, trainer.progress, json_digest(dev)
    if progress.dev == digest:
        return progress
    translator = Translator([trainer.model], precision=config.precision)
    initial_loss = finite_loss(translator.loss(dev.sources, dev.references[0]), 0)
    if progress.best_step:
        best = Model.load(checkpoint_folder(run, progress.best_step) / "model")
        loss, score = validate(best, dev, config.precision)
        progress = replace(with_best(config, progress, loss, score), plateau_loss=loss)
    return replace(progress, dev=digest, initial_loss=initial_loss)


def validate(model: Model, dev: Parallel, precision: Precision) -> tuple[float, float]:
    """The loss of the first reference, and the uncased BLEU of greedy search."""
    translator = Translator([model], precision=precision)
    best = [one.candidates[0].text for one in translator.search(dev.sources, beam=1)]
    score = bleu(best, dev.references, lowercase=True)
    return translator.loss(dev.sources, dev.references[0]), score


def _next_multiple(step: int, period: int) -> int:
    return (step // period + 1) * period
