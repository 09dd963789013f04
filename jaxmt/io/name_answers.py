"""Systems' answers for names, from files, matched with their references."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.bitext import iter_cells
from jaxmt.io.files import file_name, read_lines
from jaxmt.io.name_lists import (
    Entry,
    alternatives,
    grouped,
    holds_pairs,
    is_name_list,
    read_entries,
)
from jaxmt.io.nbest import read_nbest
from jaxmt.io.options import ReadOptions
from jaxmt.io.parallel import Length, iter_aligned, mismatch
from jaxmt.nbest import first_choices
from jaxmt.text.names import closed_up, name_key
from jaxmt.text.script import has_han, is_chinese


class Output(NamedTuple):
    """One file's candidates, best first."""

    path: str
    candidates: list[list[str]]
    names: list[str] | None  # if the file says which name each list is for

    @property
    def is_chinese(self) -> bool:
        return is_chinese(each[0] for each in self.candidates if each)


def read_answers(path: Path | None, options: ReadOptions) -> Output:
    """Plain lines, n-best rows, NEWS XML, or rows of a name and then its candidates."""
    if path and is_name_list(path, options):
        rows = list(iter_cells(path, options))
        candidates = [_in_one_script([*filter(None, map(closed_up, cells[1:]))]) for cells in rows]
        return Output(str(path), candidates, [cells[0] for cells in rows])
    lists = read_nbest(path, options.encoding)
    texts = [[closed_up(cell) for text, _ in each for cell in text.split("\t")] for each in lists]
    if holds_pairs(first_choices(lists[:200])):  # a table that came through a pipe
        names = [each[0] if each else "" for each in texts]
        return Output(file_name(path), [[*filter(None, each[1:])] for each in texts], names)
    return Output(file_name(path), [[*filter(None, each)] for each in texts], None)


def _in_one_script(cells: list[str]) -> list[str]:
    """The cells in the script of the first. The others are scores or notes."""
    return [
        cell for cell in cells if any(map(str.isalpha, cell)) and has_han(cell) == has_han(cells[0])
    ]


class NameTest:
    """A test set of names: lists of pairs, or plain files with a name's answers on its line."""

    def __init__(
        self, paths: Sequence[Path], source: Path | None, options: ReadOptions, *, to_chinese: bool
    ) -> None:
        self._path, self._source = paths[0], source
        given = [*map(closed_up, read_lines(source, options.encoding))] if source else []
        self.has_sources = bool(source)
        if is_name_list(paths[0], options):
            self.has_sources = True
            languages = ("en", "zh") if to_chinese else ("zh", "en")
            tables = [read_entries(path, *languages, options) for path in paths]
            self._entries = [entry for table in tables for entry in table]
            rows = [name for name, _ in tables[0]]
        else:
            self._entries = self._plain_entries(paths, given, options.encoding)
            rows = [name if answers else "" for name, answers in self._entries]
        self._orders = [given] if source else [rows, list(self.references)]
        if not self.references:
            raise UserError(f"{paths[0]} holds no references.")
        first = next(iter(self.references.values()))
        if is_chinese(each[0] for each in self.references.values()) != to_chinese:
            raise UserError(
                f"The answers are not in the script of {paths[0]}, such as {first[0]!r}."
            )

    @cached_property
    def references(self) -> dict[str, list[str]]:
        """By name. A name that several rows list counts once, with all their answers."""
        return grouped(self._entries)

    def matched(self, output: Output) -> list[list[str]]:
        """The output's candidates for each name of `references`."""
        if output.names is not None and not self.has_sources:
            raise UserError(f"{output.path} names its sources, so {self._path} needs --source.")
        names = output.names or self._order_of(output)
        found: dict[str, list[str]] = {}
        for name, candidates in zip(names, output.candidates, strict=False):
            if output.names:  # a name may have a row for each candidate
                found.setdefault(name_key(name), []).extend(candidates)
            else:
                found.setdefault(name_key(name), candidates)
        keys, answered = [*map(name_key, self.references)], set(map(name_key, names))
        if missing := [
            n for n, key in zip(self.references, keys, strict=True) if key not in answered
        ]:
            where = output.path if output.names else self._source
            if len(missing) == len(keys):
                raise UserError(f"{where} holds none of the names in {self._path}.")
            notice(f"{where} lacks {len(missing):,} names, such as {missing[0]!r}; each scores 0.")
        return [found.get(key, []) for key in keys]

    def _order_of(self, output: Output) -> list[str]:
        """The names that the lines answer: the source's, the list's rows, or its distinct names."""
        length = Length.of(["".join(each) for each in output.candidates])
        orders = sorted(self._orders, key=lambda names: len(names) != length.lines)
        if found := [names for names in orders if Length.of(names).matches(length)]:
            return found[0]
        listed = len(self._orders[0])
        raise mismatch(self._source or self._path, listed, output.path, length.lines, "names")

    def _plain_entries(
        self, paths: Sequence[Path], given: list[str], encoding: str | None
    ) -> list[Entry]:
        sides = iter_aligned([*paths, *filter(None, [self._source])], encoding)
        rows = [row[: len(paths)] for row in sides]
        names = given or [f"line {number}" for number in range(1, len(rows) + 1)]
        return [
            (
                name,
                [a for line in row for cell in line.split("\t") for a in alternatives(cell, name)],
            )
            for name, row in zip(names, rows, strict=False)
        ]
