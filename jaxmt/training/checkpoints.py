"""Saving a run as it goes, and taking it up again."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from jaxmt.console import notice
from jaxmt.inference.arrays import DamagedError, array_digest, load_arrays, save_arrays
from jaxmt.inference.checkpoints import checkpoint_folder, checkpoint_steps
from jaxmt.inference.model import Model
from jaxmt.storage import new_folder
from jaxmt.training.schedule import Progress


class Checkpoint(NamedTuple):
    model: Model
    optimizer: list[np.ndarray]  # the leaves of its state
    progress: Progress


def save_checkpoint(run: Path, checkpoint: Checkpoint) -> None:
    """Add a checkpoint, and only then remove those that are neither recent nor the best."""
    model, optimizer, progress = checkpoint
    with new_folder(checkpoint_folder(run, progress.step)) as draft:
        model.save(draft / "model")
        save_arrays(draft / "optimizer", optimizer)
        record = asdict(progress) | {"optimizer_sha256": array_digest(optimizer)}
        (draft / "progress.json").write_text(json.dumps(record))
    for step in set(checkpoint_steps(run)) - {*progress.recent_steps, progress.best_step}:
        shutil.rmtree(checkpoint_folder(run, step))


def latest_checkpoint(run: Path) -> Checkpoint | None:
    """The newest checkpoint that is whole, and whose best one is. Damaged ones are set aside."""
    for step in reversed(checkpoint_steps(run)):
        folder = checkpoint_folder(run, step)
        try:
            record = json.loads((folder / "progress.json").read_bytes())
            optimizer = load_arrays(folder / "optimizer", record.pop("optimizer_sha256"))
            progress = Progress(**record | {"recent_steps": tuple(record["recent_steps"])})
            Model.load(checkpoint_folder(run, progress.best_step) / "model")
            return Checkpoint(Model.load(folder / "model"), jax.tree.leaves(optimizer), progress)
        except (OSError, ValueError, KeyError, TypeError, DamagedError):
            aside = folder.with_name(f"damaged-{step}")
            notice(f"The checkpoint {folder} is damaged; it is now {aside.name}.")
            shutil.rmtree(aside, ignore_errors=True)
            folder.rename(aside)
    return None
