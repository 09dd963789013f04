"""A run's checkpoints: saving, resuming, and opening `RUN:best`, `:last`, `:STEP` or `:avgN`.

A checkpoint is `checkpoints/STEP/`, holding a whole `model/` beside the trainer's own state.
"""

import json
import math
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import jax
from jaxtyping import PyTree

from jaxmt.config.validation import stored
from jaxmt.errors import UserError
from jaxmt.io.folders import json_digest, move_aside, new_folder, remove_folder
from jaxmt.store.arrays import array_digest, load_arrays, save_arrays
from jaxmt.store.huggingface.loading import is_pretrained, load_pretrained
from jaxmt.store.manifest import DamagedError, reading
from jaxmt.store.model import Model
from jaxmt.store.specs import checkpoint_steps, split_spec


@dataclass(frozen=True)
class Progress:
    """All that a run must remember, besides its weights and its optimiser."""

    step: int = 0
    tokens: int = 0
    seconds: float = 0
    best_step: int = 0  # 0 until a validation
    best_score: float = -math.inf
    stale_validations: int = 0
    plateau_loss: float = math.inf
    rate_scale: float = 1
    recent_steps: tuple[int, ...] = ()  # of the checkpoints kept for being the newest
    best_loss: float = math.inf  # the dev scores at `best_step`
    best_bleu: float = 0
    initial_loss: float = math.inf  # on dev, before the first step
    dev: str = ""  # a digest of the set that these scores were taken on


class Checkpoint(NamedTuple):
    model: Model
    trainer: dict[str, PyTree]  # the optimiser's state, and any auxiliary networks
    progress: Progress


def checkpoint_folder(run: Path, step: int) -> Path:
    return run / "checkpoints" / str(step)


def save_checkpoint(run: Path, checkpoint: Checkpoint) -> None:
    """Add a checkpoint, and only then remove those that nothing needs."""
    model, trainer, progress = checkpoint
    earlier = checkpoint_steps(run)
    with new_folder(checkpoint_folder(run, progress.step)) as draft:
        model.save(draft / "model")
        save_arrays(draft / "trainer", trainer)
        record = asdict(progress) | {"trainer_sha256": array_digest(trainer)}
        (draft / "progress.json").write_text(json.dumps(record | {"sha256": json_digest(record)}))
    kept = {progress.step, progress.best_step, *progress.recent_steps}
    # Should this one be damaged later, the one before must still find its own best.
    for step in earlier[-1:]:
        with suppress(UserError):
            kept |= {step, read_progress(run, step).best_step}
    for step in set(earlier) - kept:
        remove_folder(checkpoint_folder(run, step))


def load_checkpoint(run: Path, step: int) -> Checkpoint:
    folder = checkpoint_folder(run, step)
    progress, digest = _read_progress(folder)
    with reading(folder, "trainer"):
        trainer = load_arrays(folder / "trainer", digest)
    return Checkpoint(Model.load(folder / "model"), trainer, progress)


def read_progress(run: Path, step: int | None = None) -> Progress:
    """Read the progress that a checkpoint records, by default the newest."""
    return _read_progress(checkpoint_folder(run, step or _steps(run, "last")[0]))[0]


def last_whole_step(run: Path) -> int | None:
    """Find the newest checkpoint that is whole, and whose best one is. Set damaged ones aside."""
    for draft in (run / "checkpoints").glob(".*"):  # left by a kill
        shutil.rmtree(draft, ignore_errors=True)
    whole = [0]
    for step in checkpoint_steps(run):
        with suppress(UserError):
            load_checkpoint(run, step)
            whole.append(step)
    last = max(step for step in whole if not step or read_progress(run, step).best_step in whole)
    for step in checkpoint_steps(run):
        if step not in whole:
            move_aside(checkpoint_folder(run, step), "is damaged")
        elif step > last:
            move_aside(checkpoint_folder(run, step), "has lost its best checkpoint")
    return last or None


def load_model(spec: str | PathLike[str]) -> Model:
    """Open a model's or a run's folder, `hf:NAME`, or a checkpoint such as `RUN:last`.

    `RUN:best` is the run's model, or until it has one, the best checkpoint so far.
    """
    if is_pretrained(spec):
        return load_pretrained(spec)
    run, choice = split_spec(spec)
    if choice in (None, "best") and (run / "model").is_dir():
        return Model.load(run / "model")
    if choice is None:
        return Model.load(run)
    models = [Model.load(checkpoint_folder(run, step) / "model") for step in _steps(run, choice)]
    mean = jax.tree.map(lambda *each: sum(each) / len(each), *(one.params for one in models))
    return replace(models[-1], params=mean)


def recent_models(run: Path) -> list[Model]:
    """Open the checkpoints that a run keeps for being its newest."""
    return [load_model(f"{run}:{step}") for step in read_progress(run).recent_steps]


def _steps(run: Path, choice: str) -> list[int]:
    steps = checkpoint_steps(run)
    if not steps:
        raise UserError(f"{run} has no checkpoints.")
    if choice == "last":
        return steps[-1:]
    if choice.isdecimal() and int(choice) in steps:
        return [int(choice)]
    if choice == "best":
        return [read_progress(run).best_step or steps[-1]]
    if match := re.fullmatch(r"avg([1-9]\d*)", choice):
        # The best checkpoint may be far older than the rest, and is then not among "the last".
        recent = [step for step in read_progress(run).recent_steps if step in steps]
        if int(match[1]) > len(recent):
            raise UserError(
                f"{run} keeps only its last {len(recent)} checkpoints, too few for {choice}."
            )
        return recent[-int(match[1]) :]
    listed = ", ".join(map(str, steps))
    raise UserError(f"{run} has no checkpoint {choice!r}; use best, last, avgN or one of {listed}.")


def _read_progress(folder: Path) -> tuple[Progress, str]:
    """A checkpoint's progress, and the digest of its trainer's arrays."""
    with reading(folder, "progress.json"):
        record = json.loads((folder / "progress.json").read_bytes())
        if record.pop("sha256", None) not in (json_digest(record), None):  # format 1 has none
            raise DamagedError("progress.json is not as it was saved")
        digest = record.pop("trainer_sha256")
        return stored(Progress, record), digest
