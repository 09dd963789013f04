"""Running a config of any kind, or a sweep of it, for both `jaxmt run` and `jaxmt.run`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jaxmt.config.loading import Config, config_name
from jaxmt.config.reference import Setting
from jaxmt.config.sweeps import Point, Sweep, grid
from jaxmt.config.transliteration import Transliteration
from jaxmt.errors import UserError
from jaxmt.experiments.run_folder import Finished, check_run_name
from jaxmt.experiments.stages import DryStages
from jaxmt.experiments.sweeping import Swept, check_test_sets, run_sweep
from jaxmt.reports.dry_run import describe_settings, describe_stages
from jaxmt.runtime.compiling import announce_compiling
from jaxmt.runtime.hosts import join_hosts

Pod = tuple[str | None, int | None, int | None]  # the arguments of `join_hosts`


class Job(NamedTuple):
    """What one command asks for: a run, or the runs of a sweep."""

    name: str
    points: list[Point]
    is_sweep: bool

    @classmethod
    def of(
        cls,
        spec: str,
        assignments: Sequence[str],
        name: str | None = None,
        sweep: Sweep | None = None,
    ) -> "Job":
        """Load `CONFIG[:PRESET]` with each `KEY=VALUE` applied, and check every setting."""
        if name is not None:
            check_run_name(name)
        points = grid(spec, assignments, sweep or {})
        return cls(name or config_name(spec) + "-sweep" * bool(sweep), points, bool(sweep))

    def run(self, workdir: str, pod: Pod | None = None) -> Finished | Swept:
        """Carry the job out, or resume it."""
        if pod and isinstance(self.points[0].config, Transliteration):
            raise UserError(f"{self.name} trains on one machine; leave out the options for pods.")
        if pod:
            join_hosts(*pod)
        with announce_compiling():
            if not self.is_sweep:
                return _run(self.name, self.points[0].config, workdir)
            return run_sweep(self.name, self.points, workdir, partial(_run, score_dev=True))

    def dry_run(self, workdir: str) -> list[str]:
        """Describe the settings, and the stages to be built or reused, and write nothing."""
        check_test_sets([point.config for point in self.points])
        stages, settings, sections = DryStages(workdir), [], []
        for point in self.points:
            settings.append(_rehearse(point.config, stages))
            folder = Path(self.name, point.folder_name) if self.is_sweep else Path(self.name)
            title = f"Stages of {stages.mirror.shown(stages.mirror.local / folder)}"
            sections.append(describe_stages(title, stages.take_notes()))
        return [describe_settings(settings), *sections]


def _run(name: str, config: Config, workdir: str, score_dev: bool = False) -> Finished:
    if isinstance(config, Transliteration):
        from jaxmt.translit.run import run_transliteration

        return run_transliteration(name, config, workdir)

    from jaxmt.experiments.runner import run_experiment

    return run_experiment(name, config, workdir, score_dev=score_dev)


def _rehearse(config: Config, stages: DryStages) -> list[Setting]:
    if isinstance(config, Transliteration):
        from jaxmt.translit.dry_run import rehearse_names

        return rehearse_names(config, stages)

    from jaxmt.experiments.dry_run import rehearse

    return rehearse(config, stages)
