"""Carrying out the runs of a sweep, and summing them up in `WORKDIR/NAME/summary/`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmt.config.loading import Config
from jaxmt.config.sweeps import Point
from jaxmt.config.transliteration import Transliteration
from jaxmt.console import notice
from jaxmt.data.corpus import Corpus
from jaxmt.data.name_lists import read_lists
from jaxmt.errors import UserError
from jaxmt.experiments.mirror import Mirror
from jaxmt.experiments.plans import CONTROL
from jaxmt.experiments.run_folder import Finished
from jaxmt.io.folders import json_digest
from jaxmt.io.owned import updating
from jaxmt.io.writing import write_lines
from jaxmt.metrics.evaluation import Evaluation
from jaxmt.reports.folder import TABLE_FORMATS
from jaxmt.reports.records import as_json
from jaxmt.reports.sweep import Run, SweepSummary
from jaxmt.reports.tables import Table
from jaxmt.runtime.hosts import on_first


class Swept(NamedTuple):
    """What a sweep returns."""

    table: Table
    folder: str  # of the run that dev chooses
    failures: dict[str, str]  # the error of each run that failed

    def raise_failures(self) -> None:
        for label, error in self.failures.items():
            raise UserError(f"{len(self.failures)} of the runs failed, first {label}: {error}")


def run_sweep(
    name: str, points: Sequence[Point], workdir: str, run: Callable[[str, Config, str], Finished]
) -> Swept:
    """Do every run. One that fails, as by diverging, costs its recipe's row and no more."""
    check_test_sets([point.config for point in points])
    mirror, failures = Mirror(workdir), {}
    recipes: dict[str, list[Run]] = {point.recipe: [] for point in points}
    for number, point in enumerate(points, 1):
        if point.recipe not in recipes:
            continue
        notice(f"Run {number} of {len(points)}: {point.label}.")
        try:
            done = run(f"{name}/{point.folder_name}", point.config, workdir)
        except UserError as error:
            del recipes[point.recipe]
            if not recipes:
                raise
            failures[point.label] = str(error)
            notice(f"{point.label} failed, so the sweep goes on without it: {error}")
        else:
            assert done.dev is not None
            place = mirror.shown(done.folder)
            recipes[point.recipe].append(
                Run(done.evaluation, done.best, done.dev, place, _baseline(done.evaluation))
            )

    summary, folder = SweepSummary(recipes), mirror.local / name / "summary"
    table = summary.table()
    table = table._replace(notes=[*table.notes, *(f"{label} failed." for label in failures)])
    on_first(lambda: _publish(folder, table, summary.record() | {"failures": failures}, mirror))
    notice(f"The table is in {mirror.shown(folder)}. Best on dev: {summary.best_run.folder}.")
    return Swept(table, summary.best_run.folder, failures)


def check_test_sets(configs: Sequence[Config]) -> None:
    """Refuse, before any training, runs that one table cannot compare."""

    def held_out(config: Config) -> str:
        if isinstance(config, Transliteration):
            lists = read_lists(config.data)
            return json_digest([lists.dev, lists.tests])
        corpus = Corpus.find(config.data)
        return corpus.digest(["dev", *corpus.test_names])

    by_data = {config.data: config for config in configs}
    if len(by_data) > 1 and len({*map(held_out, by_data.values())}) > 1:
        raise UserError("The runs of a sweep must have the same dev and test sets; these do not.")


def _baseline(evaluation: Evaluation) -> Sequence[str]:
    """A fusion's control, or else the baseline of the run's own table, or its only system."""
    names = [result.system.name for result in evaluation.results]
    return [CONTROL] if CONTROL in names else evaluation.baseline or names[:1]


def _publish(folder: Path, table: Table, record: dict, mirror: Mirror) -> None:
    mirror.pull(folder)
    mirror.pull_edits(folder)
    with updating(folder, "sweep") as draft:
        write_lines(draft / "results.json", [as_json(record)])
        for suffix, text in TABLE_FORMATS.items():
            write_lines(draft / f"table.{suffix}", [text(table)])
    mirror.push(folder)
