"""Starting a training from the checkpoints of one that differs only in its length or dev set."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from jaxmt.config.settings import TrainConfig
from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.folders import new_folder
from jaxmt.io.writing import write_lines
from jaxmt.store.checkpoints import Progress, checkpoint_folder, checkpoint_steps, read_progress
from jaxmt.training.log import read_log

_RECORD = "training.json"


class Extent(NamedTuple):
    """What trainings of one lineage may differ in."""

    total_steps: int
    patience: int | None
    min_learning_rate: float
    dev: str  # its digest
    exact: bool = True  # the result is that of training from step 0

    @classmethod
    def read(cls, stage: Path) -> "Extent | None":
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((stage / _RECORD).read_bytes()))
        return None


def without_extent(config: TrainConfig) -> TrainConfig:
    """Reset the settings that decide only when a training ends, and what it keeps."""
    names = "epochs", "max_steps", "patience", "min_learning_rate", "keep_checkpoints"
    return replace(config, **{name: getattr(TrainConfig, name) for name in names})


def inherit(
    stage: Path,
    relatives: Sequence[Path],
    extent: Extent,
    config: TrainConfig,
    name: str,
    *,
    exact: bool,
) -> None:
    """Link into an empty stage the furthest checkpoint of its relatives, and say what follows.

    With `exact`, take only one that training from step 0 would also have reached.
    """
    choices, refusal = [], ""
    for relative in relatives:
        if not (earlier := Extent.read(relative)):
            continue
        difference, progress = _difference(earlier, extent, config), _furthest(relative, extent)
        if config.schedule == "linear" and earlier.total_steps > extent.total_steps:
            refusal = "a longer training is here, but its learning rate fell more slowly"
        elif not progress:
            refusal = "a like training is here, but no checkpoint of it that can be used"
        elif difference and exact:
            refusal = f"a like training is here, but {difference}"
        else:
            choices.append((progress.step, not difference, relative, progress, difference))
    if choices:
        step, same, relative, progress, difference = max(choices)
        extent = extent._replace(exact=same)
        with suppress(FileNotFoundError):  # all that it can hold is damaged or half written
            shutil.rmtree(stage / "checkpoints")
        with new_folder(stage / "checkpoints") as draft:
            kept = {step, progress.best_step, *progress.recent_steps[-config.keep_checkpoints :]}
            for each in kept.intersection(checkpoint_steps(relative)):
                old = checkpoint_folder(relative, each)
                shutil.copytree(old, draft / old.name, copy_function=_link)
        with suppress(FileNotFoundError):
            shutil.copyfile(relative / "log.jsonl", stage / "log.jsonl")
        if difference:
            notice(
                f"{name}: keeping the {step:,} steps of an earlier training, though {difference}. "
                "To train from step 0 instead, set extend=false."
            )
    elif refusal:
        notice(f"{name}: starting from step 0; {refusal}.")
    write_lines(stage / _RECORD, [json.dumps(extent._asdict())])


def tidied_twin(relatives: Sequence[Path], extent: Extent, *, exact: bool) -> Path | None:
    """Find a finished relative that ends where this training would, but lacks its last checkpoint.

    Nothing can go on from it, but its model needs no further step.
    """
    for relative in relatives:
        earlier, log = Extent.read(relative), read_log(relative)
        if not (earlier and log and (relative / "model").exists()):
            continue
        alike = earlier if exact else earlier._replace(dev=extent.dev, exact=True)
        if alike == extent and log[-1]["step"] not in checkpoint_steps(relative):
            return relative
    return None


def adopt(stage: Path, twin: Path, extent: Extent, name: str) -> None:
    """Give a stage the log of the twin whose model it takes."""
    exact = Extent.read(twin) == extent
    shutil.copyfile(twin / "log.jsonl", stage / "log.jsonl")
    write_lines(stage / _RECORD, [json.dumps(extent._replace(exact=exact)._asdict())])
    caveat = "" if exact else ", though another dev set or schedule may have chosen it"
    notice(f"{name}: keeping the finished model of an earlier training{caveat}.")


def _difference(earlier: Extent, now: Extent, config: TrainConfig) -> str:
    """Say why going on would not give what training from step 0 gives, if it would not."""
    if config.schedule == "linear" and earlier.total_steps != now.total_steps:
        return (
            f"its learning rate fell toward zero at step {earlier.total_steps:,}, "
            f"where the new schedule is higher and ends at step {now.total_steps:,}"
        )
    if earlier.dev != now.dev:
        return "another dev set chose its best checkpoint"
    less_patient = now.patience and now.patience < (earlier.patience or earlier.total_steps)
    if less_patient or now.min_learning_rate > earlier.min_learning_rate:
        return "the new settings might have stopped it sooner"
    return "" if earlier.exact else "it went on from one with another schedule or dev set"


def _furthest(stage: Path, extent: Extent) -> Progress | None:
    """Find the last checkpoint within the extent. One at its very end must have been validated."""
    steps = checkpoint_steps(stage)
    for step in reversed(steps):
        with suppress(UserError):
            progress = read_progress(stage, step)
            within = step + (step not in progress.recent_steps) <= extent.total_steps
            if within and progress.best_step in (0, *steps):
                return progress
    return None


def _link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # not every file system has hard links
        shutil.copy2(source, destination)
