"""An evaluation as plain text, the same on a terminal and in a pipe."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from rich.cells import cell_len

from jaxmt.io.writing import write_lines
from jaxmt.metrics import analysis
from jaxmt.metrics.evaluation import Evaluation
from jaxmt.reports import passages
from jaxmt.reports.formats import printable
from jaxmt.reports.tables import Column, Table, orders_table, scores_table, seeds_table

_GAP = "  "


def print_evaluation(
    evaluation: Evaluation, samples: int = 0, extras: Mapping[str, Sequence[object]] | None = None
) -> None:
    """Print the scores, their signatures, a study's own tables, and some sample translations."""
    lines = [as_text(scores_table(evaluation))]
    if analysis.seed_spreads(evaluation):
        lines += ["", as_text(seeds_table(evaluation))]
    if evaluation.labels.get("bleu") == "multi-bleu":
        lines += ["", as_text(orders_table(evaluation))]
    for extra in chain.from_iterable((extras or {}).values()):
        lines += ["", as_text(extra)] if isinstance(extra, Table) else []
    for passage in passages.samples(evaluation, samples):
        width = max(cell_len(printable(row.label)) for row in passage.rows)
        lines += ["", printable(passage.place)]
        lines += [
            _GAP + _pad(row.label, width) + _GAP + printable(row.text) for row in passage.rows
        ]
    sys.stdout.flush()
    write_lines(None, lines)


def as_text(table: Table) -> str:
    """Lay a table out in plain text. Columns that do not fit the terminal continue below."""
    width = shutil.get_terminal_size().columns
    names, *others = table.columns
    parts = [[names]]
    for column in others:
        if len(parts[-1]) > 1 and _total_width([*parts[-1], column]) > width:
            parts.append([names])
        parts[-1].append(column)
    grids = ["\n".join(_grid(table._replace(columns=part))) for part in parts]
    notes = [
        textwrap.fill(printable(note), width, break_long_words=False, break_on_hyphens=False)
        for note in table.notes
    ]
    return "\n\n".join([printable(table.title), *grids, "\n".join(notes)]).rstrip()


def _grid(table: Table) -> Iterator[str]:
    widths = [column.width for column in table.columns]

    def line(texts: Sequence[str]) -> str:
        cells = zip(texts, widths, table.columns, strict=True)
        return _GAP.join(_pad(text, width, each.numeric) for text, width, each in cells).rstrip()

    yield line([column.heading for column in table.columns])
    yield "-" * _total_width(table.columns)
    for number, (section, rows) in enumerate(table.blocks()):
        if number:
            yield ""
        if section:
            yield f"{printable(section)}:"
        yield from (line([cell.text for cell in row]) for row in rows)


def _total_width(columns: Sequence[Column]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _pad(text: str, width: int, right: bool = False) -> str:
    text = printable(text)
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding
