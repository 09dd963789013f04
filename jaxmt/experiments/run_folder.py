"""`WORKDIR/NAME/`: what a user takes away from a run."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.files import write_lines
from jaxmt.io.folders import move_aside, new_folder, writing
from jaxmt.metrics.evaluation import SystemOutput
from jaxmt.store.model import Model

_FROM_TRAINING = ("checkpoints", "log.jsonl", "tensorboard")
_GLYPHS = "glyphs.npz"


class RunFolder:
    def __init__(self, path: Path) -> None:
        # Two runs of one command, or two trainings of one run, may come to write at once.
        self.path, self.lock = path, FileLock(path.with_name(f".{path.name}.lock"))

    @classmethod
    def apart_from(cls, path: Path, origins: Iterable[str]) -> "RunFolder":
        """A run that replaced a model that it starts from could never be run again."""
        places = [Path(re.sub(r":\w+$", "", spec)).expanduser().resolve() for spec in origins]
        while any(place.is_relative_to(path.resolve()) for place in places):
            notice(f"This run starts from a model in {path}, so it leaves that folder as it is.")
            path = path.with_name(f"{path.name}-continued")
        return cls(path)

    def follow(self, stage: Path) -> None:
        """Link to a stage's checkpoints and logs, so that `RUN:last` works while it trains."""
        with writing(self.path), self.lock:
            self.path.mkdir(exist_ok=True)
            for link in (self.path / name for name in (*_FROM_TRAINING, _GLYPHS)):
                if link.is_symlink():
                    link.unlink()
                elif link.exists():
                    raise UserError(f"{link} is in the way; move it, or change --workdir.")
                if link.name in _FROM_TRAINING or (stage / link.name).exists():
                    link.symlink_to(os.path.relpath(stage / link.name, self.path))

    def publish(self, model: Model | None, name: str = "model") -> None:
        """Save a model, or none. One that differs is moved aside, never overwritten."""
        folder = self.path / name
        if folder.exists():
            with suppress(UserError):
                if model and Model.load(folder).digest == model.digest:
                    return
            move_aside(folder)
        if model:
            model.save(folder)

    def write_translations(self, outputs: Sequence[SystemOutput]) -> None:
        shutil.rmtree(self.path / "translations", ignore_errors=True)
        with new_folder(self.path / "translations") as draft:
            for output in outputs:
                system = re.sub(r"[^\w-]+", "_", output.name).strip("_")
                for test_set, lines in output.hypotheses.items():
                    write_lines(draft / f"{test_set}.{system}.txt", lines)
