"""Finding the model that a user names: a folder, or `RUN:best`, `:last`, `:STEP` or `:avgN`.

A checkpoint is `checkpoints/STEP/`, holding a whole `model/` beside the trainer's own state.
"""

import json
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import jax

from jaxmt.errors import UserError
from jaxmt.store.model import Model


def checkpoint_folder(run: Path, step: int) -> Path:
    return run / "checkpoints" / str(step)


def checkpoint_steps(run: Path) -> list[int]:
    """The steps at which a run still has a checkpoint, in order."""
    folders = (run / "checkpoints").glob("*")
    return sorted(int(folder.name) for folder in folders if folder.name.isdecimal())


def load_model(spec: str | PathLike[str]) -> Model:
    path = Path(spec).expanduser()
    name, colon, choice = str(path).rpartition(":")
    if path.exists() or not colon:
        # A run's folder stands for its model.
        return Model.load(path / "model" if (path / "model").is_dir() else path)
    run = Path(name)
    return average([Model.load(checkpoint_folder(run, s) / "model") for s in _steps(run, choice)])


def recent_models(run: Path) -> list[Model]:
    """Those of the checkpoints that a run keeps for being its newest."""
    steps = recorded(run, checkpoint_steps(run)[-1], "recent_steps")
    return [load_model(f"{run}:{step}") for step in steps]


def average(models: list[Model]) -> Model:
    """The last model, with the mean of all their weights."""
    params = jax.tree.map(lambda *each: sum(each) / len(each), *(one.params for one in models))
    return replace(models[-1], params=params)


def _steps(run: Path, choice: str) -> list[int]:
    steps = checkpoint_steps(run)
    if not steps:
        raise UserError(f"{run} has no checkpoints.")
    if choice == "last":
        return steps[-1:]
    if choice.isdecimal() and int(choice) in steps:
        return [int(choice)]
    if choice == "best":
        return [recorded(run, steps[-1], "best_step") or steps[-1]]  # 0 until a validation
    if match := re.fullmatch(r"avg([1-9]\d*)", choice):
        # The best checkpoint may be far older than the rest, and is then not among "the last".
        recent = recorded(run, steps[-1], "recent_steps")
        if int(match[1]) > len(recent):
            raise UserError(
                f"{run} keeps only its last {len(recent)} checkpoints, too few for {choice}."
            )
        return recent[-int(match[1]) :]
    listed = ", ".join(map(str, steps))
    raise UserError(f"{run} has no checkpoint {choice!r}; use best, last, avgN or one of {listed}.")


def recorded(run: Path, step: int, key: str) -> Any:
    """One value of the progress that a checkpoint notes."""
    path = checkpoint_folder(run, step) / "progress.json"
    try:
        return json.loads(path.read_bytes())[key]
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{path} is damaged; name a checkpoint by its step.") from error
