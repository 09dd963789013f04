"""The training loop: steps, logging, validation and checkpoints, for any network."""

from contextlib import closing
from pathlib import Path

from jaxmt.console import notice, progress_bar
from jaxmt.data.corpus import Parallel
from jaxmt.inference.model import Model
from jaxmt.inference.translator import Translator
from jaxmt.metrics.scores import bleu
from jaxmt.training.checkpoints import latest_checkpoint, save_checkpoint
from jaxmt.training.log import Log
from jaxmt.training.schedule import after_validation, is_over
from jaxmt.training.trainer import Trainer, finite_loss


def train(trainer: Trainer, dev: Parallel, run: Path, name: str) -> None:
    """Train to the end, from `run`'s last checkpoint if it has one."""
    config, per_epoch = trainer.config, trainer.batches.per_epoch
    if checkpoint := latest_checkpoint(run):
        trainer.restore(checkpoint)
        notice(f"{name}: resuming from step {trainer.progress.step:,}.")
    validate_every = config.validate_every or per_epoch

    with closing(Log(run, trainer.progress.step)) as log, progress_bar() as bar:
        task = bar.add_task(name, total=trainer.total_steps, completed=trainer.progress.step)
        while not is_over(config, trainer.progress, trainer.total_steps):
            step = trainer.progress.step
            due = min(_next_multiple(step, validate_every), trainer.total_steps)
            stop = min(_next_multiple(step, config.log_every), due)
            measures = trainer.advance(stop - step, lambda: bar.advance(task))
            log.write(stop, epoch=stop / per_epoch, **measures)
            bar.update(task, description=f"{name}: loss {measures['loss']:.2f}")
            if stop == due:
                checkpoint = trainer.checkpoint()
                loss, score = validate(checkpoint.model, dev)
                trainer.progress = after_validation(
                    config, trainer.progress, finite_loss(loss, stop), score
                )
                log.write(stop, epoch=stop / per_epoch, dev_loss=loss, dev_bleu=score)
                save_checkpoint(run, checkpoint._replace(progress=trainer.progress))
                notice(
                    f"{name}: epoch {stop / per_epoch:.3g}, step {stop:,}: dev loss {loss:.3f}, "
                    f"greedy BLEU {score:.1f}, {measures['tokens_per_second']:,.0f} tokens/s."
                )


def validate(model: Model, dev: Parallel) -> tuple[float, float]:
    """The loss of the first reference, and the uncased BLEU of greedy search."""
    translator = Translator([model])
    best = [one.candidates[0].text for one in translator.search(dev.sources, beam=1)]
    return translator.loss(dev.sources, dev.references[0]), bleu(
        best, dev.references, lowercase=True
    )


def _next_multiple(step: int, period: int) -> int:
    return (step // period + 1) * period
