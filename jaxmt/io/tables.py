"""The rows of a TSV or CSV file, as spreadsheets save them and as people type them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.io.files import iter_lines, plain_suffix
from jaxmt.io.options import ReadOptions

HEAD_ROWS = 500  # that the columns are judged by
KEYS_LINE = 0  # of a header that is no line of its file

_HEAD_LINES = 2000  # that the dialect is judged by
_UNQUOTED_SEPARATORS = ["\t", "|||", "→", "<->", "-->", "->"]
_QUOTED_SEPARATORS = [",", ";", "|", "，"]
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*')  # a first line that Excel reads and writes
_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTED_CELL = re.compile(_QUOTED)
_TSV_CELL = re.compile(rf'(?:{_QUOTED}|[^"\t\n]*)[\t\n]')
_RULE = re.compile(r"[-=_:+| ]{3,}|```\w*")  # drawn between rows, or around them


class Row(NamedTuple):
    line: int
    cells: list[str]
    punctuation: str = ""  # the separator, if prose has it too, so that it may have cut a cell
    spaced_unevenly: bool = False  # as in `你好,Hello, world`

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""


def iter_rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    """The rows of a file. A cell is one line, with no space at its ends."""
    lines = iter_lines(path, options.encoding, cr_ends_lines=True)
    return split_rows(lines, options.separator, path)


def split_rows(lines: Iterator[str], separator: str | None, path: Path) -> Iterator[Row]:
    """The rows that hold anything but a rule or a comment."""
    head, first_line = list(islice(lines, _HEAD_LINES)), 1
    if head and (declared := _DECLARED.fullmatch(head[0])):
        separator, head, first_line = separator or declared[1], head[1:], 2
    separator = separator or _separator(head, plain_suffix(path))
    is_csv = len(separator) == 1 and separator not in _UNQUOTED_SEPARATORS
    if is_csv or (separator == "\t" and _is_quoted_tsv(head)):
        rows = _quoted_rows(chain(head, lines), separator, first_line, path)
    else:
        rows = _bare_rows(chain(head, lines), separator, first_line)
        if separator == "\t" and _is_lined_up(head):
            rows = (Row(row.line, [*row.cells[:1], *filter(None, row.cells[1:])]) for row in rows)
    for row in rows:
        # A pair of Markdown headings has the mark on both sides.
        first, *rest = row.cells or [""]
        is_comment = first.startswith("# " if rest else "#") and not any("#" in c for c in rest)
        if not is_comment and any(cell and not _RULE.fullmatch(cell) for cell in row.cells):
            yield row


def _separator(head: Sequence[str], suffix: str) -> str:
    """Guess the separator: the one that cuts most lines into equally many cells."""
    lines = [line for line in head[:200] if line.strip()]
    for separator in _UNQUOTED_SEPARATORS:
        having = sum(separator in line for line in lines)
        if having > len(lines) / 2 or (having and separator == "\t" and suffix in (".tsv", ".tab")):
            return separator
    bare = [line for line in _QUOTED_CELL.sub("x", "\n".join(lines)).split("\n") if line]

    def evenness(separator: str) -> int:
        counts = Counter(line.count(separator) for line in bare if separator in line)
        return max(counts.values(), default=0)

    best = max(_QUOTED_SEPARATORS, key=evenness)
    return best if evenness(best) >= len(bare) / 3 else "\t"


def _is_lined_up(head: Sequence[str]) -> bool:
    """Whether two columns were typed with as many tabs between them as look right."""
    rows = [line.rstrip().split("\t") for line in head if "\t" in line.strip()]
    return len({*map(len, rows)}) > 1 and all(row[0] and not any(row[1:-1]) for row in rows)


def _is_quoted_tsv(head: Sequence[str]) -> bool:
    """Whether a spreadsheet quoted the cells. In a corpus a quotation mark is just text."""
    text, cells, at = "\n".join(head) + "\n", [], 0
    if '"' not in text:
        return False
    while match := _TSV_CELL.match(text, at):
        cells.append(match[0][:-1])
        at = match.end()
    quoted = [cell[1:-1] for cell in cells if cell.startswith('"')]
    plain = [cell for cell in cells if cell and not cell.startswith('"') and not cell.isdigit()]
    whole = at == len(text) or len(head) == _HEAD_LINES <= text.count("\n", 0, at) + 5
    # A cell with both a tab and a line break is rather a quotation that spans two pairs.
    if not whole or any("\n" in cell and "\t" in cell for cell in quoted):
        return False
    for_commas = all("," in cell for cell in quoted) and not any("," in cell for cell in plain)
    return not plain or for_commas or any(mark in cell for cell in quoted for mark in '"\n\t')


def _bare_rows(lines: Iterable[str], separator: str, first_line: int) -> Iterator[Row]:
    for number, line in enumerate(lines, first_line):
        cells = [cell.strip() for cell in line.split(separator)]
        if '""' in line:  # a spreadsheet's first quotation may come late
            cells = [*map(unquoted, cells)]
        yield Row(number, cells)


def unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting, where a doubled quotation mark inside proves it."""
    quoted = '""' in cell[1:-1] and _QUOTED_CELL.fullmatch(cell)
    return cell[1:-1].replace('""', '"') if quoted else cell


def _quoted_rows(lines: Iterable[str], separator: str, first: int, path: Path) -> Iterator[Row]:
    latest = ""

    def ended() -> Iterator[str]:
        nonlocal latest
        for latest in lines:
            yield latest.replace("\r", " ").rstrip(" ") + "\n"

    reader = csv.reader(ended(), delimiter=separator, skipinitialspace=True, strict=True)
    number, punctuation = first, "" if separator in "\t|" else separator
    try:
        for cells in reader:
            bare = _QUOTED_CELL.sub("x", latest) if '"' in latest else latest
            spaced = bare.rstrip().count(f"{separator} ")
            uneven = bool(punctuation) and (0 < spaced < len(cells) - 1 or separator == " ")
            yield Row(number, [one_line(cell).strip() for cell in cells], punctuation, uneven)
            number = first + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{path}, line {number}, has a quotation mark out of place, or a cell of over "
            f'{csv.field_size_limit():,} characters; write a cell with " in it as "a ""b"" c".'
        ) from error


def one_line(text: str) -> str:
    """Join text that a file wraps over several lines."""
    return " ".join(filter(None, (part.strip(" \t\r") for part in text.split("\n"))))
