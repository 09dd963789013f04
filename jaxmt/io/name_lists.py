"""Lists of names with their forms in the other script, as people save them."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from jaxmt.console import notice, notice_once
from jaxmt.errors import UserError
from jaxmt.io import bitext
from jaxmt.io.files import iter_lines
from jaxmt.io.formats import TEXT, format_of
from jaxmt.io.options import ReadOptions
from jaxmt.text.names import Pair, closed_up, name_key, split_name
from jaxmt.text.script import HAN, has_han, means_chinese

Entry = tuple[str, list[str]]
"""A row of a list: a name, and its answers."""

_OR = re.compile("[;；/／|、]")
_NOTE = re.compile(r"[(（\[【][^)）\]】]{0,30}[)）\]】]")  # such as (女名)
_COMMA = re.compile("[,，]")
_CELL_BREAK = re.compile('[\t,;|"]')
_CHINESE_NAME = re.compile(f"[{HAN}][{HAN}·•・ /、；-]{{0,30}}").fullmatch
_OTHER_NAME = re.compile(f"(?:[^\\W\\d_{HAN}]|[ '’/-]|(?<!\\w\\w)\\.){{1,60}}").fullmatch


def is_name_list(path: Path, options: ReadOptions) -> bool:
    """NEWS XML, or a table in which most rows pair a Chinese name with an alphabetic one."""
    if not path.is_file():  # a pipe can be read only once
        return False
    kind = format_of(path, options.encoding)
    if kind == TEXT and not options.separator:
        return holds_pairs([*islice(iter_lines(path, options.encoding, cr_ends_lines=True), 200)])
    if kind in (TEXT, "a workbook", "JSON Lines"):
        return holds_pairs([*map("\t".join, islice(bitext.iter_cells(path, options), 200))])
    return kind == "NEWS XML"


def holds_pairs(lines: Sequence[str]) -> bool:
    rows = [[*filter(None, map(str.strip, _CELL_BREAK.split(line)))] for line in lines]
    pairs = sum(any(map(_CHINESE_NAME, row)) and any(map(_OTHER_NAME, row)) for row in rows)
    return 2 * pairs >= max(sum(map(bool, rows)), 1)


def read_entries(path: Path, source: str, target: str, options: ReadOptions) -> list[Entry]:
    """An entry for each row, even one with a blank side."""
    may_be_ragged = (
        format_of(path, options.encoding) in (TEXT, "a workbook") and not options.columns
    )
    rows = (
        [[*filter(None, cells)] for cells in bitext.iter_cells(path, options)]
        if may_be_ragged
        else []
    )
    if ragged := _ragged(rows):
        if has_han(ragged[0][0]) == means_chinese(source):
            return [_entry(name, answers) for name, *answers in ragged]
        return [_entry(answer, [name]) for name, *answers in ragged for answer in answers]
    entries, layout = bitext.open_bitext(path, source, target, options)
    if "ignored" in layout and not options.columns:
        notice_once(f"{path}: {layout}; --columns can name further columns of answers.")
    return [_entry(name, answers) for _, name, answers in entries]


def grouped(entries: Iterable[Entry]) -> dict[str, list[str]]:
    """All the answers of each name that has any, under the name's first spelling."""
    spellings: dict[str, str] = {}
    answers: dict[str, list[str]] = {}
    for name, own in entries:
        if own and (key := name_key(name)):
            answers.setdefault(spellings.setdefault(key, name), []).extend(own)
    return answers


def alternatives(cell: str, other_side: str) -> list[str]:
    """Split a cell into its names. A comma parts them, unless it is that of `Smith, John`."""
    names = _OR.split(_NOTE.sub("", cell))
    if _COMMA.search(cell) and len(split_name(other_side).parts) < 2:
        names = [name for each in names for name in _COMMA.split(each)]
    return [*filter(None, map(closed_up, names))]


def _entry(name: str, answers: Sequence[str]) -> Entry:
    return closed_up(name), [each for cell in answers for each in alternatives(cell, name)]


def read_name_pairs(
    paths: Sequence[Path], source: str, target: str, options: ReadOptions
) -> list[Pair]:
    """A pair for each answer of each name, from one list or from a file for each language."""
    path, *others = paths
    if others:
        rows = bitext.open_parallel(paths, source, target, options).entries
        entries = [_entry(name, answers) for _, name, answers in rows]
    else:
        entries = read_entries(path, source, target, options)
    if blank := sum(bool(name) != bool(answers) for name, answers in entries):
        notice(f"{path} has {blank:,} rows with a blank side, which are left out.")
    pairs = [
        (name, answer)
        for cell, answers in entries
        for answer in answers
        for name in alternatives(cell, answer)
    ]
    # A list that was merged from several may have some rows the other way round.
    pairs = [pair[::-1] if _fits(pair[::-1], source) else pair for pair in pairs]
    if 2 * sum(_fits(pair, source) for pair in pairs) <= len(pairs):
        raise UserError(
            f"{path} is no list of names: most rows must hold a name in {source} "
            f"and its form in {target}."
        )
    return pairs


def _fits(pair: Pair, source: str) -> bool:
    return has_han(pair[0]) == means_chinese(source) != has_han(pair[1])


def _ragged(rows: list[list[str]]) -> list[list[str]]:
    """The rows of a name and then several answers, which no header names; or else none."""

    def fits(cells: list[str]) -> bool:
        scripts = {has_han(cell) for cell in cells[1:]}
        return scripts == {not has_han(cells[0])} and all(map(_has_letter, cells))

    body = rows[1:] if rows and len(rows[0]) < 3 and not fits(rows[0]) else rows
    further = [_resembles(cell, cells[1]) for cells in body for cell in cells[2:]]
    if not further or 2 * sum(further) < len(further) or not fits(body[0]):
        return []
    return body if sum(map(fits, body)) >= 0.9 * len(body) else []


def _resembles(cell: str, answer: str) -> bool:
    """Whether a cell is spelt like a name's first answer, as answers are and notes are not."""
    similarity = SequenceMatcher(None, cell[:100].lower(), answer[:100].lower()).ratio()
    return similarity >= (0.25 if has_han(answer) else 0.5) and len(cell) <= 1.5 * len(answer) + 1


def _has_letter(cell: str) -> bool:
    return any(map(str.isalpha, cell))
