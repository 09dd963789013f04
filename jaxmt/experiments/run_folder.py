"""`WORKDIR/NAME/`: what a user takes away from a run."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.inference.model import Model
from jaxmt.metrics.evaluation import SystemOutput
from jaxmt.storage import new_folder
from jaxmt.text.files import write_lines

_FROM_TRAINING = ("checkpoints", "log.jsonl", "tensorboard")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def follow(self, stage: Path) -> None:
        """Link to a stage's checkpoints and logs, so that `RUN:last` works while it trains."""
        self.path.mkdir(exist_ok=True)
        for name in _FROM_TRAINING:
            link = self.path / name
            if link.is_symlink():
                link.unlink()
            elif link.exists():
                raise UserError(f"{link} is in the way of this run; move it, or change --workdir.")
            link.symlink_to(os.path.relpath(stage / name, self.path))

    def publish(self, model: Model) -> None:
        """Save `model/`. One that differs is moved aside, never overwritten."""
        folder = self.path / "model"
        if folder.exists():
            with suppress(UserError):
                if Model.load(folder).digest == model.digest:
                    return
            aside = next(p for n in count(1) if not (p := self.path / f"model-old-{n}").exists())
            folder.rename(aside)
            notice(f"This run's model differs from the one in {folder}, which is now {aside}.")
        model.save(folder)

    def write_translations(self, outputs: Sequence[SystemOutput]) -> None:
        shutil.rmtree(self.path / "translations", ignore_errors=True)
        with new_folder(self.path / "translations") as draft:
            for output in outputs:
                system = re.sub(r"[^\w-]+", "_", output.name).strip("_")
                for test_set, lines in output.hypotheses.items():
                    write_lines(draft / f"{test_set}.{system}.txt", lines)
