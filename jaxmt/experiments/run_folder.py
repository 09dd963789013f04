"""`WORKDIR/NAME/`: what a user takes away from a run, of translators or of names."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from filelock import FileLock

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.experiments.stages import Stages
from jaxmt.io.files import write_lines
from jaxmt.io.folders import move_aside, new_folder, writing
from jaxmt.metrics.evaluation import Evaluation, SystemOutput
from jaxmt.reports.plots import Plot
from jaxmt.reports.tables import Table
from jaxmt.store.manifest import model_digest

_FROM_TRAINING = ("checkpoints", "log.jsonl", "tensorboard")
_GLYPHS = "glyphs.npz"

Extras = Mapping[str, Sequence[Table | Plot]]  # a study's own tables and plots, by section


class Finished(NamedTuple):
    """What a run returns."""

    evaluation: Evaluation
    extras: Extras
    folder: Path


class Storable(Protocol):
    """A translator's `Model`, or a `Transliterator`."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


class RunFolder:
    """Holds a run's model, report and translations, and links to its checkpoints."""

    def __init__(self, stages: Stages, name: str, origins: Sequence[Path] = ()) -> None:
        """`origins` are the saved models that the run starts from, which it must not replace."""
        path = stages.mirror.local / name
        while any(origin.resolve().is_relative_to(path.resolve()) for origin in origins):
            notice(f"This run starts from a model in {path}, so it leaves that folder as it is.")
            path = path.with_name(f"{path.name}-continued")
        self.path, self._stages = path, stages
        # Two runs of one command, or two trainings of one run, may come to write at once.
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))

    def follow(self, stage: Path) -> None:
        """Link to a stage's checkpoints and logs, so that `RUN:last` works while it trains."""
        with writing(self.path), self._lock:
            self.path.mkdir(exist_ok=True)
            for link in (self.path / name for name in (*_FROM_TRAINING, _GLYPHS)):
                if link.is_symlink():
                    link.unlink()
                elif link.exists():
                    raise UserError(f"{link} is in the way; move it, or change --workdir.")
                if link.name in _FROM_TRAINING or (stage / link.name).exists():
                    link.symlink_to(os.path.relpath(stage / link.name, self.path))

    @contextmanager
    def publishing(self, label: str, model: Storable) -> Iterator[Path]:
        """Save the run's model, lend the folder for its report, and tell the user where it is."""
        mirror, built, reused = self._stages.mirror, self._stages.built, self._stages.reused
        with self._lock:
            mirror.pull(self.path)
            self.save_model(model, "model")
            yield self.path
            mirror.push(self.path)
        notice(f"Built {len(built)} stages and reused {len(reused)}.")
        notice(f"The model, {label}, is in {mirror.shown(self.path)}/model, beside report.html.")

    def save_model(self, model: Storable | None, name: str) -> None:
        """Save a model, or none. One that differs is moved aside, never overwritten."""
        folder, fresh = self.path / name, self.path / f".{name}.new"
        with writing(folder):
            if model:
                shutil.rmtree(fresh, ignore_errors=True)
                model.save(fresh)
                with suppress(UserError):
                    if type(model).load(folder) and model_digest(folder) == model_digest(fresh):
                        shutil.rmtree(fresh)
                        return
            if folder.exists():
                move_aside(folder, "differs from this run's model")
            if model:
                fresh.rename(folder)

    def write_translations(self, outputs: Sequence[SystemOutput]) -> None:
        shutil.rmtree(self.path / "translations", ignore_errors=True)
        with new_folder(self.path / "translations") as draft:
            for output in outputs:
                system = re.sub(r"[^\w-]+", "_", output.name).strip("_")
                for test_set, lines in output.hypotheses.items():
                    write_lines(draft / f"{test_set}.{system}.txt", lines)
