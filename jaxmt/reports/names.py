"""The scores of transliterators, as tables, as JSON and as a page."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmt.io.files import write_lines
from jaxmt.io.folders import writing
from jaxmt.metrics import bootstrap
from jaxmt.metrics.analysis import agreement_rates
from jaxmt.metrics.names import DEPTH, LABELS, name_statistics
from jaxmt.reports.html import render
from jaxmt.reports.records import as_json
from jaxmt.reports.tables import Cell, Column, Table, number_column
from jaxmt.reports.terminal import as_text

_EXAMPLES = 6
_HEADINGS = {
    "dev_acc": "dev ACC",
    "acc": "ACC",
    "acc_margin": "±",
    "acc_gain": "gain",
    "acc_p_value": "p",
    **LABELS,
    "acc_unseen": "ACC unseen",
}


class Answers(NamedTuple):
    """One system's candidates for each name of a test set, best first."""

    name: str
    candidates: Sequence[Sequence[str]]
    section: str = ""
    dev_acc: float | None = None

    @property
    def firsts(self) -> list[str]:
        return [each[0] if each else "" for each in self.candidates]


@dataclass(frozen=True)
class NameEvaluation:
    test_set: str
    references: Sequence[tuple[str, Sequence[str]]]  # each name, and its right answers
    systems: Sequence[Answers]
    unseen: Sequence[bool] = ()  # for each name, whether the training list lacks it
    baseline: str | None = None  # the system that the others' ACC is tested against

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """An object a system."""
        right = [answers for _, answers in self.references]
        statistics = {each.name: name_statistics(each.candidates, right) for each in self.systems}
        records: dict[str, dict[str, Any]] = {}
        for system in self.systems:
            rows = statistics[system.name]
            record = records[system.name] = {"name": system.name, "section": system.section}
            record |= zip(LABELS, rows.mean(0).tolist(), strict=True)
            if system.dev_acc is not None:
                record["dev_acc"] = system.dev_acc
            if any(self.unseen) and not all(self.unseen):
                record["acc_unseen"] = float(rows[np.array(self.unseen), 0].mean())
        if self.baseline:
            hits = {name: rows[:, :1] for name, rows in statistics.items()}
            draws = dict(zip(hits, bootstrap.resampled_sums([*hits.values()]), strict=True))
            for name, record in records.items():
                record["acc_margin"] = bootstrap.margin(draws[name][:, 0] / len(right))
                if name != self.baseline:
                    ahead = hits[name] - hits[self.baseline]
                    gains = (draws[name] - draws[self.baseline])[:, 0] / len(right)
                    record["acc_gain"] = gain = float(ahead.mean())
                    record["acc_p_value"] = bootstrap.p_value(gain, gains, int(abs(ahead).sum()))
        return list(records.values())

    def scores_table(self, title: str = "Scores", notes: Sequence[str] = ()) -> Table:
        columns = [Column("System", [Cell(record["name"]) for record in self.records])]
        for key, heading in _HEADINGS.items():
            values = [record.get(key) for record in self.records]
            compared = None not in values and (key in LABELS or key.endswith(("_acc", "_unseen")))
            style = "+z.3f" if key == "acc_gain" else ".3f"
            columns.append(number_column(heading, values, style, max if compared else None))
        notes = [*notes, f"{len(self.references):,} names; the {DEPTH} best answers, in any case."]
        if "acc_unseen" in self.records[0]:
            notes.append(f"unseen: the {sum(self.unseen):,} names that the training list lacks.")
        if self.baseline:
            notes.append(f"±: 95% interval of ACC; gain and p: paired with {self.baseline}.")
        shown = [columns[0], *(column for column in columns if column.numeric)]
        sections = [record["section"] for record in self.records]
        return Table(f"{title} on {self.test_set}", shown, sections, notes)

    def agreement_table(self) -> Table:
        rates = agreement_rates([[*map(str.lower, each.firsts)] for each in self.systems])
        columns = [
            number_column(each.name, column.tolist(), ".3f")
            for each, column in zip(self.systems, rates, strict=True)
        ]
        names = Column("System", [Cell(each.name) for each in self.systems])
        return Table(f"How often first answers agree on {self.test_set}", [names, *columns])

    def examples_table(self) -> Table:
        """The first few names that the systems disagree on."""
        firsts = zip(*(each.firsts for each in self.systems), strict=True)
        rows = [
            (name, " / ".join(right), *answers)
            for (name, right), answers in zip(self.references, firsts, strict=True)
            if len(set(answers)) > 1
        ][:_EXAMPLES]
        headings = ["Name", "Reference", *(each.name for each in self.systems)]
        columns = [Column(text, [Cell(row[i]) for row in rows]) for i, text in enumerate(headings)]
        return Table("Where the systems differ", columns)


def print_tables(tables: Sequence[Table]) -> None:
    sys.stdout.flush()
    write_lines(None, ["\n\n".join(map(as_text, tables))])


def write_names_report(
    directory: Path, title: str, tables: Sequence[Table], results: Mapping[str, Any]
) -> None:
    """Write `results.json` and `report.html`."""
    with writing(directory):
        directory.mkdir(parents=True, exist_ok=True)
    record = {"title": title, "jaxmt": version("jaxmt"), **results}
    write_lines(directory / "results.json", [as_json(record)])
    write_lines(directory / "report.html", [render("names.html", title=title, tables=tables)])
