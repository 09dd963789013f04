"""Excel's and LibreOffice's workbooks."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError, cause_of
from jaxmt.io.files import read_bytes
from jaxmt.io.tables import Row, one_line


def sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each visible sheet that holds any, by the sheet's name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        found = {
            sheet.name: [*_rows(book.get_sheet_by_name(sheet.name, load_merged_cells=False))]
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise UserError(f"Cannot read {path} as a workbook: {cause_of(error)}.") from error
    return {name: rows for name, rows in found.items() if rows}


def _rows(sheet: Any) -> Iterator[Row]:
    for line, values in enumerate(sheet.to_python(skip_empty_area=False), 1):
        if any(cells := [*map(_text, values)]):
            yield Row(line, cells)


def _text(value: object) -> str:
    """A cell as it is shown. A spreadsheet stores 5 as 5.0."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return one_line(str(value)).strip()
