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

_HEAD_LINES = 2000  # that the dialect is judged by
_UNQUOTED_SEPARATORS = ["\t", "|||", "→", "->", "=>"]
_QUOTED_SEPARATORS = [",", ";", "|", "，", "="]
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*')  # a first line that Excel reads and writes
_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTED_CELL = re.compile(_QUOTED)
_TSV_CELL = re.compile(rf'(?:{_QUOTED}|[^"\t\n]*)[\t\n]')
_RULE = re.compile(r"[-=_:+| ]{3,}|```\w*")  # drawn between rows, or around them


class Row(NamedTuple):
    line: int
    cells: list[str]


def iter_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """The rows that hold anything. A cell is one line, with no space at its ends."""
    lines = iter_lines(path, encoding)
    head, first_line = list(islice(lines, _HEAD_LINES)), 1
    if len(head) == 1:  # Excel's "CSV (Macintosh)" ends its rows with a carriage return
        head = head[0].split("\r")
    if head and (declared := _DECLARED.fullmatch(head[0])):
        separator, head, first_line = declared[1], head[1:], 2
    else:
        separator = _separator(head, plain_suffix(path))
    quoted = _is_quoted_tsv(head) if separator == "\t" else separator not in _UNQUOTED_SEPARATORS
    lines = chain(head, lines)
    rows = _quoted_rows(lines, separator, first_line, path) if quoted else None
    for row in rows or _bare_rows(lines, separator, first_line):
        if any(cell and not _RULE.fullmatch(cell) for cell in row.cells):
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
            cells = [_unquoted(cell) if '""' in cell[1:-1] else cell for cell in cells]
        yield Row(number, cells)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(cell) else cell


def _quoted_rows(lines: Iterable[str], separator: str, first: int, path: Path) -> Iterator[Row]:
    ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield Row(number, [one_line(cell).strip() for cell in cells])
            number = first + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{path}, line {number}, has a quotation mark out of place, or a cell of over "
            f'{csv.field_size_limit():,} characters; write a cell with " in it as "a ""b"" c".'
        ) from error


def one_line(text: str) -> str:
    """Join text that a file wraps over several lines."""
    return " ".join(filter(None, (part.strip(" \t\r") for part in text.split("\n"))))
