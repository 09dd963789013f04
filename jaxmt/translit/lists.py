"""Name lists as people save them: a folder of train, dev and test, or one file to split."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxmt.config.settings import DataConfig
from jaxmt.console import notice
from jaxmt.data.corpus import Corpus
from jaxmt.data.holdout import held_out
from jaxmt.errors import UserError
from jaxmt.io import bitext
from jaxmt.text.script import has_han, means_chinese
from jaxmt.translit.names import Pair, closed_up, name_key, split_name

Entry = tuple[str, list[str]]
"""A row of a list: a name, and its answers."""

_OR = re.compile("[;；/／|、]")
_NOTE = re.compile(r"[(（\[【][^)）\]】]{0,30}[)）\]】]")  # such as (女名)
_COMMA = re.compile("[,，]")


@dataclass(frozen=True)
class NameLists:
    train: list[Pair]
    dev: list[Pair]
    tests: dict[str, list[Pair]]
    listed: list[Pair]  # for the saved model to look up: the training list before any split


def read_lists(config: DataConfig) -> NameLists:
    if means_chinese(config.source) == means_chinese(config.target):
        raise UserError("One of data.source and data.target must be zh, and the other not.")
    corpus = Corpus.find(config)
    train = _read_pairs(corpus, "train")
    if corpus.is_split:
        return _split(train, corpus.files["train"][0])
    tests = {name: _read_pairs(corpus, name) for name in corpus.test_names or ["dev"]}
    return NameLists(train, _read_pairs(corpus, "dev"), tests, train)


def read_entries(path: Path, source: str, target: str, encoding: str | None = None) -> list[Entry]:
    """An entry for each row, even one with a blank side."""
    rows = [[*filter(None, cells)] for _, cells in bitext.read_rows(path, encoding)]
    if ragged := _ragged(rows):
        if has_han(ragged[0][0]) == means_chinese(source):
            return [_entry(name, answers) for name, *answers in ragged]
        return [_entry(answer, [name]) for name, *answers in ragged for answer in answers]
    entries = bitext.open_bitext(path, source, target, encoding).entries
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
    """A cell may hold several names. A comma parts them, unless it is that of `Smith, John`."""
    names = _OR.split(_NOTE.sub("", cell))
    if _COMMA.search(cell) and len(split_name(other_side).parts) < 2:
        names = [name for each in names for name in _COMMA.split(each)]
    return [*filter(None, map(closed_up, names))]


def _entry(name: str, answers: Sequence[str]) -> Entry:
    return closed_up(name), [each for cell in answers for each in alternatives(cell, name)]


def _read_pairs(corpus: Corpus, name: str) -> list[Pair]:
    (path, *others), config = corpus.files[name], corpus.config
    if others:
        entries = [_entry(source, answers) for _, source, answers in corpus.entries(name)]
    else:
        entries = read_entries(path, config.source, config.target, config.encoding)
    if blank := sum(bool(source) != bool(answers) for source, answers in entries):
        notice(f"{path} has {blank:,} rows with a blank side, which are left out.")
    pairs = [
        (source, answer)
        for cell, answers in entries
        for answer in answers
        for source in alternatives(cell, answer)
    ]
    # A list that was merged from several may have some rows the other way round.
    pairs = [pair[::-1] if _fits(pair[::-1], config.source) else pair for pair in pairs]
    if 2 * sum(_fits(pair, config.source) for pair in pairs) <= len(pairs):
        raise UserError(
            f"{path} is no list of names: most rows must hold a name in {config.source} "
            f"and its form in {config.target}."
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
    further = [cell for cells in body for cell in cells[2:]]
    # A column of genders or countries repeats itself.
    if 2 * len(set(further)) <= len(further) or not fits(body[0]):
        return []
    return body if sum(map(fits, body)) >= 0.9 * len(body) else []


def _has_letter(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _split(pairs: list[Pair], path: Path) -> NameLists:
    """A name goes to one set, with all its spellings and answers."""
    rows = (bitext.Entry(i, name_key(name), (answer,)) for i, (name, answer) in enumerate(pairs))
    dev, test = ([row.line for row in each] for each in held_out(rows).values())
    held = {*dev, *test}
    if not (dev and test) or len(held) == len(pairs):
        raise UserError(f"{path} has too few names to spare any for dev and test.")
    notice(
        f"Of {len(pairs):,} pairs, {len(dev):,} are held out for dev and {len(test):,} for test."
    )
    train = [pair for index, pair in enumerate(pairs) if index not in held]
    return NameLists(train, [pairs[i] for i in dev], {"test": [pairs[i] for i in test]}, pairs)
