"""A table as CSV, Markdown and LaTeX. Whatever a name holds, it stays text."""

import csv
import io
import re

from jaxmt.reports.tables import Cell, Table

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A spreadsheet set to semicolons starts a new cell at each one.
_FORMULA_START = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_MARKDOWN_SPECIAL = re.compile(
    r"[\\`*_\[\]|~$#@]|:(?=//|\w+:)|(?<=www)\.|^[+-](?!\d)|(?<=\d)[.)](?= |$)"
)
_HTML_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # The \\ that ends the row above would take a bare [ or * for its own argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def printable(text: str) -> str:
    """The text on one line, with a space for each character that would steer a terminal."""
    return _CONTROL.sub(" ", text)


def spreadsheet_text(text: str) -> str:
    """The text, with an apostrophe before whatever a spreadsheet would run as a formula."""
    return _FORMULA_START.sub(r"\1'", printable(text))


def as_csv(table: Table) -> str:
    """CSV with unrounded numbers. The byte-order mark makes Excel read Chinese as UTF-8."""
    sectioned = any(table.sections)
    headings = [Cell(column.heading) for column in table.columns]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for section, rows in [("Section", [tuple(headings)]), *table.blocks()]:
        for row in rows:
            writer.writerow(map(_csv_field, (Cell(section), *row) if sectioned else row))
    return "\ufeff" + text.getvalue().removesuffix("\n")


def as_markdown(table: Table) -> str:
    rows = [
        [_markdown(column.heading) for column in table.columns],
        ["--:" if column.numeric else ":--" for column in table.columns],
    ]
    for section, block in table.blocks():
        if section:
            rows.append([f"*{_markdown(section)}*", *[""] * (len(table.columns) - 1)])
        rows += [
            [f"**{cell.text}**" if cell.best else _markdown(cell.text) for cell in row]
            for row in block
        ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([f"**{_markdown(table.title)}**", grid, *map(_markdown, table.notes)])


def as_latex(table: Table) -> str:
    """A booktabs table. Its notes, the signatures among them, are comments above it."""
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    lines = [
        *(f"% {_latex(note).replace(_latex('|'), '|')}" for note in table.notes),
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(_latex(column.heading) for column in table.columns) + r" \\",
    ]
    for section, block in table.blocks():
        lines.append(r"\midrule")
        if section:
            lines.append(rf"\multicolumn{{{len(alignment)}}}{{l}}{{\emph{{{_latex(section)}}}}} \\")
        lines += [" & ".join(map(_latex_cell, row)) + r" \\" for row in block]
    caption = rf"\caption{{{_latex(table.title)}}}"
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", caption, r"\end{table}"])


def _csv_field(cell: Cell) -> float | str:
    return spreadsheet_text(cell.text) if cell.value is None else cell.value


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text).strip()).translate(_HTML_ENTITIES)


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX_ESCAPES)


def _latex_cell(cell: Cell) -> str:
    text = _latex(cell.text) if cell.value is None else cell.text.replace("-", "$-$")
    return rf"\textbf{{{text}}}" if cell.best else text
