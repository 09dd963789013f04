"""Saving a run as it goes, and taking it up again."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from jaxtyping import PyTree

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.folders import new_folder, remove_folder
from jaxmt.store.arrays import array_digest, load_arrays, save_arrays
from jaxmt.store.checkpoints import checkpoint_folder, checkpoint_steps, recorded
from jaxmt.store.manifest import DamagedError
from jaxmt.store.model import Model
from jaxmt.training.schedule import Progress


class Checkpoint(NamedTuple):
    model: Model
    trainer: dict[str, PyTree]  # the optimiser's state, and any auxiliary networks
    progress: Progress


def save_checkpoint(run: Path, checkpoint: Checkpoint) -> None:
    """Add a checkpoint, and only then remove those that nothing needs."""
    model, trainer, progress = checkpoint
    earlier = checkpoint_steps(run)
    with new_folder(checkpoint_folder(run, progress.step)) as draft:
        model.save(draft / "model")
        save_arrays(draft / "trainer", trainer)
        record = asdict(progress) | {"trainer_sha256": array_digest(trainer)}
        (draft / "progress.json").write_text(json.dumps(record))
    kept = {progress.step, progress.best_step, *progress.recent_steps}
    # Should this one be damaged later, the one before must still find its own best.
    for step in earlier[-1:]:
        with suppress(UserError):
            kept |= {step, recorded(run, step, "best_step")}
    for step in set(earlier) - kept:
        remove_folder(checkpoint_folder(run, step))


def load_checkpoint(run: Path, step: int) -> Checkpoint:
    folder = checkpoint_folder(run, step)
    record = json.loads((folder / "progress.json").read_bytes())
    trainer = load_arrays(folder / "trainer", record.pop("trainer_sha256"))
    progress = Progress(**record | {"recent_steps": tuple(record["recent_steps"])})
    return Checkpoint(Model.load(folder / "model"), trainer, progress)


def last_whole_step(run: Path) -> int | None:
    """The newest checkpoint that is whole, and whose best one is. Damaged ones are set aside."""
    for draft in (run / "checkpoints").glob(".*"):  # left by a kill
        shutil.rmtree(draft, ignore_errors=True)
    for step in reversed(checkpoint_steps(run)):
        try:
            if (best := load_checkpoint(run, step).progress.best_step) not in (0, step):
                Model.load(checkpoint_folder(run, best) / "model")
            return step
        except (OSError, ValueError, KeyError, TypeError, DamagedError):
            folder = checkpoint_folder(run, step)
            aside = folder.with_name(f"damaged-{step}")
            notice(f"The checkpoint {folder} is damaged; it is now {aside.name}.")
            shutil.rmtree(aside, ignore_errors=True)
            folder.rename(aside)
    return None
