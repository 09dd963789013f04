"""Sentences with their translations, from one file of both languages or a file for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.io.columns import find_columns, is_swapped
from jaxmt.io.files import read_lines
from jaxmt.io.news import NEWS_ROOTS, news_rows
from jaxmt.io.parallel import iter_aligned
from jaxmt.io.tables import Row, iter_rows
from jaxmt.io.testsets import TestFiles
from jaxmt.io.tmx import tmx_rows
from jaxmt.io.wmt_nist import TEST_SET_ROOTS, parse_markup
from jaxmt.io.xml import root_element

_HEAD_ROWS = 500  # that the columns are judged by


class Entry(NamedTuple):
    """A source sentence and its translations."""

    line: int  # of the file; for a marked-up test set, the segment's number
    source: str
    targets: tuple[str, ...]  # one or more


class Bitext(NamedTuple):
    entries: Iterator[Entry]
    layout: str  # how the file was understood, in words


def open_bitext(path: Path, source: str, target: str, encoding: str | None = None) -> Bitext:
    """A TSV, CSV, TMX or NEWS XML file, read from `source` to `target`."""
    root = root_element(path, encoding)
    if root == "tmx":
        rows = tmx_rows(path, source, target, encoding)
        return Bitext((Entry(line, cells[0], (cells[1],)) for line, cells in rows), "TMX")
    if root in NEWS_ROOTS:
        return Bitext(_names(news_rows(path, encoding), source, target), "NEWS XML")
    return _table(path, source, target, encoding)


def read_rows(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows of a table, header and all, or each name of a NEWS XML file with its answers."""
    is_news = root_element(path, encoding) in NEWS_ROOTS
    return list((news_rows if is_news else iter_rows)(path, encoding))


def _names(rows: Iterator[Row], source: str, target: str) -> Iterator[Entry]:
    head = list(islice(rows, _HEAD_ROWS))
    firsts, lasts = ([row.cells[at] for row in head] for at in (0, -1))
    swapped = is_swapped(firsts, lasts, source, target)
    for line, (name, *answers) in chain(head, rows):
        if swapped:
            yield from (Entry(line, answer, (name,)) for answer in answers or [""])
        else:
            yield Entry(line, name, tuple(answers or [""]))


def _table(path: Path, source: str, target: str, encoding: str | None) -> Bitext:
    rows = iter_rows(path, encoding)
    head = list(islice(rows, _HEAD_ROWS))
    columns = find_columns(head, source, target, path)

    def entries() -> Iterator[Entry]:
        for line, cells in chain(head, rows):
            if line < columns.first_line or cells == columns.header:
                continue
            if len(cells) != columns.width:
                if any(cells[columns.width :]):
                    raise UserError(
                        f"{path}, line {line}, has {len(cells)} cells where the table has "
                        f"{columns.width}; quote the cell that holds a separator."
                    )
                cells += [""] * (columns.width - len(cells))
            yield Entry(line, cells[columns.source], tuple([cells[at] for at in columns.targets]))

    targets = " and ".join(str(at + 1) for at in columns.targets)
    layout = f"{source} in column {columns.source + 1}, {target} in column {targets}"
    if head[0].line < columns.first_line:
        layout += f", below the heading that ends on line {columns.first_line - 1}"
    return Bitext(entries(), layout)


def open_parallel(paths: Sequence[Path], source: str, target: str, encoding: str | None) -> Bitext:
    """One file of both languages, or a source and its references, plain or marked up."""
    if any(root_element(path, encoding) in TEST_SET_ROOTS for path in paths):
        return Bitext(_entries(_segments(paths, source, target, encoding)), "marked-up segments")
    if len(paths) == 1:
        return open_bitext(paths[0], source, target, encoding)
    return Bitext(_entries(iter_aligned(paths, encoding)), "")


def _entries(rows: Iterable[tuple[str, ...]]) -> Iterator[Entry]:
    return (Entry(number, row[0], row[1:]) for number, row in enumerate(rows, 1))


def _segments(
    paths: Sequence[Path], source: str, target: str, encoding: str | None
) -> Iterator[tuple[str, ...]]:
    """A WMT or NIST test set. Read against its own direction, its first reference is the source."""
    first = parse_markup(read_lines(paths[0], encoding), paths[0])
    reverse = len(paths) > 1 and first is not None and not first.sources
    origin, *others = paths[::-1] if reverse else paths
    found = TestFiles("", others or [origin], origin, encoding)
    sources, references = list(found.sources or []), found.references
    if reverse or (not others and is_swapped(sources, references[0], source, target)):
        return zip(references[0], sources, strict=True)
    return zip(sources, *references, strict=True)
