"""An evaluation on disk: results.json, report.html, and each table in three formats."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxmt.io.owned import check_report_folder, updating
from jaxmt.io.writing import write_lines
from jaxmt.metrics.evaluation import Evaluation
from jaxmt.reports import figures, passages, records
from jaxmt.reports.formats import as_csv, as_latex, as_markdown
from jaxmt.reports.html import render
from jaxmt.reports.plots import Plot
from jaxmt.reports.tables import Table, all_tables

TABLE_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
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
    """Write `results.json`, `report.html` and `tables/`, in place of an earlier report's only.

    `compare` names the two systems whose lines are set side by side. `extras` holds a study's
    own tables and plots, by heading, and `details` further keys for `results.json`.
    """
    check_report_folder(Path(directory))
    tables = all_tables(evaluation)
    record = records.results_record(evaluation, title) | {"tables": list(tables), **(details or {})}
    pair = [evaluation[name] for name in compare] or passages.compared_systems(evaluation)
    page = render(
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
    files = {"report.html": page, "results.json": records.as_json(record)}
    for stem, table in tables.items():
        files |= {f"tables/{stem}.{suffix}": text(table) for suffix, text in TABLE_FORMATS.items()}
    with updating(Path(directory), "report") as draft:
        (draft / "tables").mkdir()
        for name, content in files.items():
            write_lines(draft / name, [content])
