"""A glossary: terms whose translation is settled beforehand, and where a line has them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.bitext import open_bitext
from jaxmt.io.options import GUESS, ReadOptions
from jaxmt.terms.spans import Span
from jaxmt.text.normalize import fold, tidy_source
from jaxmt.text.script import HAN, has_han
from jaxmt.text.words import word_edges

MAX_TERM_CHARACTERS = 200

# A term matches whole units, so spaces do not matter and "art" is not found in "start".
_UNIT = re.compile(rf"(?:[^\W_{HAN}\u0e00-\u0eff\u3040-\u30ff][\u0300-\u036f]*)+|\S")
_PLURALS = [
    (re.compile(f"{ending}$"), stem)
    for ending, stem in [("(?<!s)s", ""), ("(?<=[sxzho])es", ""), ("ies", "y")]
]
_SUFFIXES = ("市", "省", "县", "们")  # after which a word is still itself: 苏州市 holds 苏州
_CONTEXT = 8  # characters on each side, by which Chinese is cut into words


class _Listed(NamedTuple):
    line: int
    term: str
    translation: str


class Glossary:
    """Terms in any script, width and spacing. One in lower case matches any case."""

    def __init__(self, entries: Iterable[tuple[int, str, str]], name: str = "The glossary") -> None:
        self._listed: dict[tuple[str, ...], dict[tuple[int, ...], _Listed]] = defaultdict(dict)
        self._sizes: dict[str, set[int]] = defaultdict(set)  # in units, by the first unit
        passed_over = []
        for line, *texts in entries:
            if not all(isinstance(text, str) and text.strip() for text in texts):
                raise UserError(f"{name}, line {line}, needs both a term and its translation.")
            new = _Listed(line, *(" ".join(tidy_source(text).split()) for text in texts))
            if len(new.term) > MAX_TERM_CHARACTERS:
                raise UserError(
                    f"{name}, line {line}, has a term of over {MAX_TERM_CHARACTERS} characters."
                )
            units = _units(new.term)
            old = self._listed[units].setdefault(_capitals(new.term), new)
            if old.translation != new.translation:
                passed_over.append(new)
            self._sizes[units[0]].add(len(units))
        if passed_over:
            line, term, translation = passed_over[0]
            notice(
                f"{name} has {len(passed_over):,} further translations of listed terms, such as "
                f"{translation} for {term} on line {line}; each term's first is used."
            )

    @classmethod
    def of(
        cls, given: "GlossaryLike", source: str, target: str, options: ReadOptions = GUESS
    ) -> "Glossary":
        """From a mapping, or from a table, term base or other file of the two languages."""
        if isinstance(given, Glossary):
            return given
        if isinstance(given, Mapping):
            return cls((line, *entry) for line, entry in enumerate(given.items(), 1))
        entries, layout = open_bitext(Path(given).expanduser(), source, target, options)
        rows = [(line, term, targets[0]) for line, term, targets in entries]
        if not rows:
            raise UserError(f"{given} holds no terms.")
        if "heading" in layout or "ignored" in layout:
            notice(f"{given}: {len(rows):,} terms, with {layout}.")
        return cls(rows, str(given))

    def find(self, line: str) -> Iterator[Span]:
        """Every match, overlapping ones included. The last word of a term may be in the plural."""
        matches = list(_UNIT.finditer(fold(line)))
        units = tuple(normalize("NFC", match[0]) for match in matches)
        for first, unit in enumerate(units):
            for size in {1, *self._sizes.get(unit, ())}:
                if first + size > len(units):
                    continue
                *head, last = units[first : first + size]
                keys = ((*head, word) for word in _singulars(last))
                if key := next((key for key in keys if key in self._listed), None):
                    start, end = matches[first].start(), matches[first + size - 1].end()
                    translation = _by_case(self._listed[key], line[start:end])
                    if translation and _is_whole(line, start, end):
                        yield Span("term", start, end, translation)

    def get(self, word: str) -> str | None:
        """A single word's entry. Case counts for little here, since a model may fold it."""
        spellings = self._listed.get(_units(word), {})
        return _by_case(spellings, word) or _by_case(spellings, word.upper())


GlossaryLike = Glossary | Mapping[str, str] | str | PathLike[str]


def _is_whole(line: str, start: int, end: int) -> bool:
    """Whether a match is whole words: not the 和服 of 产品和服务, nor the File of _File."""
    if "_" in (line[start - 1 : start], line[end : end + 1]):
        return False
    if not (has_han(line[start - 1 : start] + line[end : end + 1]) and has_han(line[start:end])):
        return True
    first = max(0, start - _CONTEXT)
    edges = word_edges(fold(line[first : end + _CONTEXT]), guess=False)
    has_suffix = end - start > 1 and line[end : end + 1] in _SUFFIXES and end + 1 - first in edges
    return start - first in edges and (end - first in edges or has_suffix)


def _singulars(word: str) -> Iterator[str]:
    """The word, and then what it could be an English plural of."""
    yield word
    for ending, stem in _PLURALS:
        if len(word) > 3 and ending.search(word):
            yield ending.sub(stem, word)


def _units(text: str) -> tuple[str, ...]:
    return tuple(normalize("NFC", unit) for unit in _UNIT.findall(fold(text)))


def _capitals(text: str) -> tuple[int, ...]:
    """Which letters are capitals. Case tells nothing in a term with Han characters, as T恤."""
    letters = "" if has_han(text) else filter(str.isalpha, text)
    return tuple(at for at, letter in enumerate(letters) if letter.isupper())


def _by_case(spellings: Mapping[tuple[int, ...], _Listed], text: str) -> str | None:
    """The term Apple matches Apple and APPLE, but not apple."""
    found = spellings.get(_capitals(text)) or spellings.get(())
    if found is None and text.isupper():
        found = next(iter(spellings.values()), None)
    return found.translation if found else None
