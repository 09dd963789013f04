"""Pages from the templates beside this file. Every value is escaped."""

from pathlib import Path
from typing import Any

import jinja2

from jaxmt.io.files import write_lines
from jaxmt.io.folders import writing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxmt.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **context: Any) -> None:
    page = _TEMPLATES.get_template(template).render(**context)
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_lines(path, [page])
