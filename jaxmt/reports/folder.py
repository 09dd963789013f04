"""An evaluation on disk: results.json, report.html, and each table in three formats."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxmt.io.folders import writing
from jaxmt.io.writing import write_lines
from jaxmt.metrics.evaluation import Evaluation
from jaxmt.reports import figures, passages, records
from jaxmt.reports.formats import as_csv, as_latex, as_markdown
from jaxmt.reports.html import write_page
from jaxmt.reports.plots import Plot
from jaxmt.reports.tables import Table, all_tables

_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
_PASSAGES = 5


def write_report(
    evaluation: Evaluation,
    directory: Path,
    title: str,
    *,
    compare: Sequence[str] = (),
    extras: Mapping[str, Sequence[Table | Plot]] | None = None,
    details: Mapping[str, Any] | None = None,
) -> None:
    """Write `results.json`, `report.html` and `tables/`.

    `compare` names the two systems whose lines are set side by side. `extras` holds a study's
    own tables and plots, by heading, and `details` further keys for `results.json`.
    """
    tables = all_tables(evaluation)
    record = records.results_record(evaluation, title) | {"tables": list(tables), **(details or {})}
    pair = [evaluation[name] for name in compare] or passages.compared_systems(evaluation)
    directory = Path(directory)
    _prepare(directory)
    write_page(
        directory / "report.html",
        "report.html",
        record=record,
        primary=evaluation.labels[evaluation.primary],
        lines="Names" if evaluation.of_names else "Sentences",
        tables=tables,
        curves=[*figures.checkpoint_curves(evaluation), *figures.learning_curves(evaluation)],
        lengths=[
            plot for each in evaluation.test_sets for plot in figures.length_plots(evaluation, each)
        ],
        attention=list(figures.attention_plots(evaluation)),
        member_weights=figures.member_weights_table(evaluation),
        agreement=list(figures.agreement_plots(evaluation)),
        leads={
            (leader.system.name, other.system.name): passages.leads(
                evaluation, leader, other, _PASSAGES
            )
            for leader, other in ([pair, pair[::-1]] if len(pair) > 1 else [])
        },
        samples=passages.samples(evaluation, _PASSAGES),
        extras=extras or {},
        as_json=records.as_json,
    )
    write_lines(directory / "results.json", [records.as_json(record)])
    for stem, table in tables.items():
        for suffix, formatted in _FORMATS.items():
            write_lines(directory / "tables" / f"{stem}.{suffix}", [formatted(table)])


def _prepare(directory: Path) -> None:
    """Make the folder, and remove the tables that an earlier report lists as its own."""
    earlier = []
    with suppress(OSError, ValueError, KeyError, TypeError):
        earlier = list(json.loads((directory / "results.json").read_bytes())["tables"])
    with writing(directory):
        (directory / "tables").mkdir(parents=True, exist_ok=True)
        for path in (directory / "tables").iterdir():
            if path.stem in earlier and path.suffix[1:] in _FORMATS:
                path.unlink()
