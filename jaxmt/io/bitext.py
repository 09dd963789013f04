"""Sentences with their translations, from one file of both languages or a file for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.io.columns import find_columns, is_swapped
from jaxmt.io.files import read_lines
from jaxmt.io.formats import CATALOGUES, TEST_SET, TEXT, format_of
from jaxmt.io.jsonl import jsonl_rows
from jaxmt.io.news import news_rows
from jaxmt.io.options import GUESS, ReadOptions
from jaxmt.io.parallel import iter_aligned
from jaxmt.io.tables import HEAD_ROWS, KEYS_LINE, Row, iter_rows, one_line
from jaxmt.io.tbx import tbx_rows
from jaxmt.io.testsets import TestFiles
from jaxmt.io.tmx import tmx_rows
from jaxmt.io.wmt_nist import parse_markup
from jaxmt.io.workbooks import sheets
from jaxmt.text.script import means_chinese

_BY_LANGUAGE = {"TMX": tmx_rows, "TBX": tbx_rows}  # formats that label each text's language


class Entry(NamedTuple):
    """A source sentence and its translations."""

    line: int  # of the file; for a marked-up test set, the segment's number
    source: str
    targets: tuple[str, ...]  # one or more


class Bitext(NamedTuple):
    entries: Iterator[Entry]
    layout: str  # how the file was understood, in words


def open_parallel(
    paths: Sequence[Path], source: str, target: str, options: ReadOptions = GUESS
) -> Bitext:
    """One file of both languages, or a source and its references, plain or marked up."""
    if len(paths) == 1:
        return open_bitext(paths[0], source, target, options)
    if any(format_of(path, options.encoding) == TEST_SET for path in paths):
        return _test_set(paths, source, target, options.encoding)
    return Bitext(_entries(iter_aligned(paths, options.encoding)), "")


def open_bitext(
    path: Path, source: str, target: str, options: ReadOptions = GUESS, *, keep_breaks: bool = False
) -> Bitext:
    """A file of both languages, or a folder of localisation files, read from `source` to `target`.

    Each text is one line, unless `keep_breaks` keeps those of a program's messages.
    """
    kind = "localisation files" if path.is_dir() else format_of(path, options.encoding)
    if path.is_dir() or kind in CATALOGUES:
        from jaxmt.io.catalogues import catalogue_rows  # slow to import

        written = str if keep_breaks else one_line
        rows = catalogue_rows(path, source, target, options.encoding)
        return Bitext(
            (Entry(r.line, written(r.cell(0)), (written(r.cell(1)),)) for r in rows), kind
        )
    if kind in _BY_LANGUAGE:
        rows = _BY_LANGUAGE[kind](path, source, target, options.encoding)
        return Bitext((Entry(row.line, row.cells[0], (row.cells[1],)) for row in rows), kind)
    if kind == "NEWS XML":
        return Bitext(_names(news_rows(path, options.encoding), source, target), kind)
    if kind == TEST_SET:
        return _test_set([path], source, target, options.encoding)
    tables = {
        sheet: _table(rows, source, target, options.columns, f"{path}{sheet and f', {sheet}'}")
        for sheet, rows in _tables(path, kind, options).items()
    }
    return Bitext(
        chain.from_iterable(table.entries for table in tables.values()),
        "; ".join(f"{sheet and f'{sheet}: '}{table.layout}" for sheet, table in tables.items()),
    )


def iter_cells(path: Path, options: ReadOptions = GUESS) -> Iterator[list[str]]:
    """The rows of a table, header and all, or each name of a NEWS XML file with its answers."""
    if (kind := format_of(path, options.encoding)) == "NEWS XML":
        return (row.cells for row in news_rows(path, options.encoding))
    return (row.cells for rows in _tables(path, kind, options).values() for row in rows)


def _tables(path: Path, kind: str, options: ReadOptions) -> Mapping[str, Iterable[Row]]:
    """A file's one table, or a workbook's by their sheets. A sheet of one column holds notes."""
    if kind == TEXT:
        return {"": iter_rows(path, options)}
    if kind == "JSON Lines":
        return {"": jsonl_rows(path, options.encoding)}
    if kind == "a workbook":
        found = sheets(path)
        tables = {
            f"sheet {name}": rows
            for name, rows in found.items()
            if any(sum(map(bool, row.cells)) > 1 for row in rows)
        }
        return tables or {"": next(iter(found.values()), [])}
    raise UserError(
        f"{path} is {kind}, which cannot be read as pairs; "
        "save them as TSV, CSV, a workbook, JSON Lines, TMX, PO or XLIFF."
    )


def _names(rows: Iterator[Row], source: str, target: str) -> Iterator[Entry]:
    head = list(islice(rows, HEAD_ROWS))
    firsts, lasts = ([row.cells[at] for row in head] for at in (0, -1))
    swapped = is_swapped(firsts, lasts, source, target)
    for row in chain(head, rows):
        name, *answers = row.cells
        if swapped:
            yield from (Entry(row.line, answer, (name,)) for answer in answers or [""])
        else:
            yield Entry(row.line, name, tuple(answers or [""]))


def _table(
    table: Iterable[Row], source: str, target: str, given: Sequence[str], name: str
) -> Bitext:
    rows = iter(table)
    head = list(islice(rows, HEAD_ROWS))
    columns = find_columns(head, source, target, given, name)
    used = {columns.source, *columns.targets}
    body = [row for row in head if row.line >= columns.first_line]
    end, has_chinese = max(used) + 1, means_chinese(source) != means_chinese(target)

    def entries() -> Iterator[Entry]:
        for row in chain(body, rows):
            if row.cells == columns.header:
                continue
            if not given and any(row.cells[end:]) and columns.cut(row, has_chinese):
                raise UserError(
                    f"{name}, line {row.line}, has {len(row.cells)} cells; quote a cell that holds "
                    f"a separator, or if the others are notes, give --columns {numbers}."
                )
            yield Entry(row.line, row.cell(columns.source), tuple(map(row.cell, columns.targets)))

    numbers = ",".join(str(at + 1) for at in (columns.source, *columns.targets))
    targets = " and ".join(str(at + 1) for at in columns.targets)
    layout = f"{source} in column {columns.source + 1}, {target} in column {targets}"
    if KEYS_LINE < head[0].line < columns.first_line:
        layout += f", below the heading that ends on line {columns.first_line - 1}"
    if any(cell and at not in used for row in body for at, cell in enumerate(row.cells)):
        layout += ", other columns ignored"
    return Bitext(entries(), layout)


def _entries(rows: Iterable[tuple[str, ...]]) -> Iterator[Entry]:
    return (Entry(number, row[0], row[1:]) for number, row in enumerate(rows, 1))


def _test_set(paths: Sequence[Path], source: str, target: str, encoding: str | None) -> Bitext:
    """A WMT or NIST test set. Read against its own direction, its first reference is the source."""
    first = parse_markup(read_lines(paths[0], encoding), paths[0])
    reverse = len(paths) > 1 and first is not None and not first.sources
    origin, *others = paths[::-1] if reverse else paths
    found = TestFiles("", others or [origin], origin, encoding)
    sources, references = list(found.sources or []), found.references
    if reverse or (not others and is_swapped(sources, references[0], source, target)):
        sources, references = references[0], [sources]
    return Bitext(_entries(zip(sources, *references, strict=True)), "marked-up segments")
