"""Pages from the templates beside this file. Every value is escaped."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from jaxmt.io.folders import writing
from jaxmt.io.writing import write_lines
from jaxmt.reports.tables import Table

_TABLE_WIDTHS = (
    24,
    32,
    40,
    48,
    56,
    62,
    70,
    1000,
)  # a phone has 24 ems, A4 paper 65, a wide window 72
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxmt.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _width_class(table: Table) -> int:
    """The first of the style sheet's widths, in ems, that the table is sure to fit."""
    ems = sum(0.62 * column.width + 1.2 for column in table.columns)
    return next((width for width in _TABLE_WIDTHS if width >= ems), _TABLE_WIDTHS[-1])


def _broad_columns(table: Table) -> list[bool]:
    """Whether each column needs two cells of a wrapped row."""
    return [
        any(len(cell.text) > 7 for cell in each.cells) or len(each.heading) > 9
        for each in table.columns
    ]


_TEMPLATES.globals |= {
    "broad_columns": _broad_columns,
    "width_class": _width_class,
    "TABLE_WIDTHS": _TABLE_WIDTHS,
}


def render(template: str, **context: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(**context))


def write_page(path: Path, template: str, **context: Any) -> None:
    page = render(template, **context)
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_lines(path, [page])
