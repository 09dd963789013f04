"""A sweep's one table: each system's mean and spread over seeds, its gain, and the dev winner."""

from collections.abc import Mapping, Sequence
from statistics import fmean, mode, stdev
from typing import Any, NamedTuple

from jaxmt.metrics.evaluation import Evaluation, Result
from jaxmt.metrics.seeds import Comparison, Seeds, compare
from jaxmt.reports.tables import Cell, Column, Table, number_column, number_style


class Run(NamedTuple):
    """What the table needs of one run."""

    evaluation: Evaluation
    best: str  # the system that it published
    dev: float  # that system's score on dev
    folder: str
    baseline: Sequence[str]  # the systems whose mean a gain is over


class Row(NamedTuple):
    recipe: str
    system: str
    results: list[Result]  # one for each seed

    @property
    def outputs(self) -> list[object]:
        return [self.system, *(result.system.hypotheses for result in self.results)]

    def scores(self, key: str) -> list[float]:
        return [result.average[key].value for result in self.results]


class SweepSummary:
    """Compares the runs of each recipe, which come in the same order of seeds."""

    def __init__(self, recipes: Mapping[str, Sequence[Run]]) -> None:
        self._recipes, self._first = recipes, next(iter(recipes))
        self._evaluation = recipes[self._first][0].evaluation
        self._dev = {recipe: fmean(run.dev for run in runs) for recipe, runs in recipes.items()}
        self._rows: list[Row] = []
        for recipe, runs in recipes.items():
            rows = _rows(recipe, runs)
            self._rows += [r for r in rows if self._dev_of(r) is not None or self._is_new(r)]
        self._ranking = sorted(recipes, key=lambda recipe: -self._dev[recipe])
        self._baseline = recipes[self._first][0].baseline
        baseline = [[run.evaluation[name] for name in run.baseline] for run in recipes[self._first]]
        self._gains = [
            None
            if row.recipe == self._first and row.system in self._baseline
            else compare(self._evaluation, [[result] for result in row.results], baseline)
            for row in self._rows
        ]
        self._lead: Comparison | None = None
        if len(recipes) > 1:
            self._lead = compare(self._evaluation, *map(self._published, self._ranking[:2]))

    @property
    def best_run(self) -> Run:
        """The winning recipe's seed that is best on dev."""
        return max(self._recipes[self._ranking[0]], key=lambda run: run.dev)

    def table(self) -> Table:
        evaluation, rows = self._evaluation, self._rows
        (primary, label), *others = evaluation.labels.items()
        style, seeds = number_style(primary), len(rows[0].results)
        is_flat = all(len(runs[0].evaluation.results) == 1 for runs in self._recipes.values())
        names = [(is_flat and row.recipe) or row.system for row in rows]
        spreads = [stdev(row.scores(primary)) if seeds > 1 else None for row in rows]
        numbers = [
            number_column("dev", [self._dev_of(row) for row in rows], style),
            number_column(label, [fmean(row.scores(primary)) for row in rows], style),
            number_column("s.d.", spreads, style),
            number_column("gain", [each and each.gain for each in self._gains], f"+z{style}"),
            number_column("p seeds", [each and each.p_seeds for each in self._gains], ".3f"),
            number_column("p lines", [each and each.p_lines for each in self._gains], ".3f"),
            *(
                number_column(heading, [fmean(row.scores(key)) for row in rows], number_style(key))
                for key, heading in others
            ),
        ]
        tested = ", ".join(each.name for each in evaluation.test_sets)
        return Table(
            f"Sweep on {tested}" + (f": means over {seeds} seeds" if seeds > 1 else ""),
            [Column("System", [*map(Cell, names)]), *(each for each in numbers if each.numeric)],
            [] if is_flat else [row.recipe for row in rows],
            self._notes(label, style),
        )

    def record(self) -> dict[str, Any]:
        """The table's figures, and each seed's, for `results.json`."""
        return {
            "winner": self._ranking[0],
            "best_run": self.best_run.folder,
            "lead": self._lead and self._lead._asdict(),
            "recipes": {
                recipe: [{"folder": r.folder, "model": r.best, "dev": r.dev} for r in runs]
                for recipe, runs in self._recipes.items()
            },
            "systems": [
                {"recipe": row.recipe, "name": row.system}
                | {key: row.scores(key) for key in self._evaluation.labels}
                | (gain._asdict() if gain else {})
                for row, gain in zip(self._rows, self._gains, strict=True)
            ],
        }

    def _is_new(self, row: Row) -> bool:
        """Whether no earlier recipe has this very system, as fusions have the same members."""
        return not any(row.outputs == other.outputs for other in self._rows)

    def _published(self, recipe: str) -> Seeds:
        return [[run.evaluation[run.best]] for run in self._recipes[recipe]]

    def _dev_of(self, row: Row) -> float | None:
        is_published = row.system == mode(run.best for run in self._recipes[row.recipe])
        return self._dev[row.recipe] if is_published else None

    def _notes(self, label: str, style: str) -> list[str]:
        notes = []
        if lead := self._lead:
            tests = "" if lead.p_seeds is None else f"p seeds = {lead.p_seeds:.3f}, "
            tests += f"p lines = {lead.p_lines:.3f}"
            notes.append(
                f"Dev chooses {self._ranking[0]}. Against the runner-up there, {self._ranking[1]}, "
                f"it scores {lead.gain:+z{style}} on test ({tests})."
            )
        notes.append(f"dev: {label} of the model that each run published.")
        if any(self._gains):
            mean = "the mean of " * (len(self._baseline) > 1)
            where = f" with {self._first}" * bool(self._first)
            notes.append(f"gain: over {mean}{', '.join(self._baseline)}{where}.")
            notes.append("p seeds: paired t-test over seeds; p lines: paired bootstrap over lines.")
        return notes


def _rows(recipe: str, runs: Sequence[Run]) -> list[Row]:
    """The systems that every seed's run has."""
    by_name = [{each.system.name: each for each in run.evaluation.results} for run in runs]
    shared = [name for name in by_name[0] if all(name in each for each in by_name)]
    return [Row(recipe, name, [each[name] for each in by_name]) for name in shared]
