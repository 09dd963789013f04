"""`WORKDIR/NAME/`: what a user takes away from a run, of translators or of names."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from filelock import FileLock

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.experiments.claims import GLYPHS, IN_PROGRESS, STAGES, TRAINING_LINKS, stage_holding
from jaxmt.experiments.stages import Stages
from jaxmt.io.folders import check_folder, move_aside, writing
from jaxmt.io.owned import updating
from jaxmt.io.writing import write_lines
from jaxmt.metrics.evaluation import Evaluation, SystemOutput
from jaxmt.reports.plots import Plot
from jaxmt.reports.tables import Table
from jaxmt.runtime.hosts import on_first
from jaxmt.store.manifest import model_digest
from jaxmt.store.model import Model
from jaxmt.store.opening import open_model
from jaxmt.store.specs import split_spec

Extras = Mapping[str, Sequence[Table | Plot]]  # a study's own tables and plots, by section


class Finished(NamedTuple):
    """What a run returns."""

    evaluation: Evaluation
    extras: Extras
    folder: Path
    best: str  # the system that it published
    dev: float | None = None  # that system's primary score on dev, if it was asked for


class Storable(Protocol):
    """A translator's `Model`, or a `Transliterator`."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


class RunFolder:
    """Holds a run's model, report and translations, and links to its checkpoints."""

    def __init__(self, stages: Stages, name: str, origins: Sequence[str] = ()) -> None:
        """`origins` name the saved models that the run starts from.

        It takes the first of NAME, NAME-continued, ... that holds none of them or their ancestors.
        """
        path = stages.mirror.local / name
        # A checkpoint such as RUN:last lies in a stage, to which RUN may not link for ever.
        reached = (split_spec(spec) for spec in origins)
        places = (run / "checkpoints" if choice else run for run, choice in reached)
        if lent := [*filter(None, (stage_holding(place, stages.root) for place in places))]:
            on_first(lambda: stages.depend_on(*lent))
        ancestors = set().union(*(open_model(spec).ancestry for spec in origins))
        runs = [split_spec(spec)[0].resolve().as_posix() for spec in origins]

        def holds_ancestor(path: Path) -> bool:
            family = rf"{re.escape(path.resolve().as_posix())}(-continued)*(/|$)"
            if any(re.match(family, run) for run in runs):
                return True
            stages.mirror.pull(path)
            with suppress(UserError):
                return Model.load(path / "model").lineage in ancestors
            return False

        while bool(origins) and on_first(partial(holds_ancestor, path)):
            notice(f"This run descends from the model in {path}, so it leaves that folder alone.")
            path = path.with_name(f"{path.name}-continued")
        check_folder(path)
        self.path, self._stages = path, stages
        # Two runs of one command, or two trainings of one run, may come to write at once.
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))

    def watch(self, stage: Path) -> None:
        """Link to a training as it starts. The links of an earlier model stay with that model."""
        with self._lock:
            if not (self.path / "model").exists():
                self.follow(stage)
            self._link(IN_PROGRESS, stage)

    def follow(self, stage: Path | None) -> None:
        """Link to the checkpoints and logs of the training that gives the run's model."""
        with self._lock:
            for name in TRAINING_LINKS:
                self._link(name, stage and stage / name)
            has_glyphs = stage and (stage / GLYPHS).exists()
            self._link(GLYPHS, stage / GLYPHS if stage and has_glyphs else None)

    @contextmanager
    def publishing(self, label: str, model: Storable) -> Iterator[Path]:
        """Save the run's model, give a draft for its other files, and tell the user where it is."""
        mirror, built, reused = self._stages.mirror, self._stages.built, self._stages.reused
        with self._lock:
            mirror.pull(self.path)
            mirror.pull_edits(self.path)
            self.save_model(model, "model")
            with updating(self.path, "run", self._stages.inputs) as draft:
                yield draft
            self._stages.settle(self.path)
            self._link(IN_PROGRESS, None)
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

    def _link(self, name: str, target: Path | None) -> None:
        link = self.path / name
        with writing(link):
            self.path.mkdir(parents=True, exist_ok=True)
            if link.is_symlink() and self._stages.root.name in link.readlink().parts:
                link.unlink()
            elif target and os.path.lexists(link):
                move_aside(link, "is not the link that jaxmt made")
            if target:
                link.symlink_to(os.path.relpath(target, self.path))


def check_run_name(name: str) -> None:
    if not re.fullmatch(r"[^./\\:\0\s][^/\\:\0\n]*", name) or name.lower() == STAGES:
        raise UserError(
            f"A run's name is one folder's, without / or :, and neither {STAGES} nor hidden; "
            f"not {name!r}."
        )


def write_translations(folder: Path, outputs: Sequence[SystemOutput]) -> None:
    (folder / "translations").mkdir()
    for output in outputs:
        system = re.sub(r"[^\w-]+", "_", output.name).strip("_")
        for test_set, lines in output.hypotheses.items():
            write_lines(folder / "translations" / f"{test_set}.{system}.txt", lines)
