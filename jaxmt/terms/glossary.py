"""Stretches of a line whose translation is settled beforehand, and the glossary that lists some."""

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
from jaxmt.terms.spans import MARK, SPAN, positions_inside
from jaxmt.text.normalize import fold
from jaxmt.text.script import HAN, has_han

MAX_TERM_CHARACTERS = 200

# A term matches whole units, so spaces do not matter and "art" is not found in "start".
_UNIT = re.compile(rf"(?:[^\W_{HAN}\u0e00-\u0eff\u3040-\u30ff][\u0300-\u036f]*)+|\S")


class Term(NamedTuple):
    start: int
    end: int
    translation: str


class _Listed(NamedTuple):
    line: int
    term: str
    translation: str


class Glossary:
    """Terms in any script, width and spacing. One in lower case matches any case."""

    def __init__(self, entries: Iterable[tuple[int, str, str]], name: str = "The glossary") -> None:
        self._listed: dict[tuple[str, ...], dict[tuple[bool, ...], _Listed]] = defaultdict(dict)
        self._sizes: dict[str, set[int]] = defaultdict(set)  # in units, by the first unit
        for line, *texts in entries:
            if not all(isinstance(text, str) and text.strip() for text in texts):
                raise UserError(f"{name}, line {line}, needs both a term and its translation.")
            new = _Listed(line, *(" ".join(text.split()) for text in texts))
            if len(new.term) > MAX_TERM_CHARACTERS:
                raise UserError(
                    f"{name}, line {line}, has a term of over {MAX_TERM_CHARACTERS} characters."
                )
            units = _units(new.term)
            old = self._listed[units].setdefault(_capitals(new.term), new)
            if old.translation != new.translation:
                raise UserError(
                    f"{name} translates {new.term} as {old.translation} on line {old.line} "
                    f"and as {new.translation} on line {line}; keep one."
                )
            self._sizes[units[0]].add(len(units))

    @classmethod
    def of(
        cls, given: "GlossaryLike", source: str, target: str, encoding: str | None = None
    ) -> "Glossary":
        """From a mapping, or from a table or TMX file of the two languages."""
        if isinstance(given, Glossary):
            return given
        if isinstance(given, Mapping):
            return cls((line, *entry) for line, entry in enumerate(given.items(), 1))
        entries, layout = open_bitext(Path(given).expanduser(), source, target, encoding)
        rows = [(line, term, targets[0]) for line, term, targets in entries]
        if not rows:
            raise UserError(f"{given} holds no terms.")
        if "heading" in layout:
            notice(f"{given}: {len(rows):,} terms, with {layout}.")
        return cls(rows, str(given))

    def find(self, line: str) -> Iterator[Term]:
        """Every match, overlapping ones included."""
        matches = list(_UNIT.finditer(fold(line)))
        units = tuple(normalize("NFC", match[0]) for match in matches)
        for first, unit in enumerate(units):
            for size in self._sizes.get(unit, ()):
                if first + size <= len(units) and units[first : first + size] in self._listed:
                    start, end = matches[first].start(), matches[first + size - 1].end()
                    spellings = self._listed[units[first : first + size]]
                    if translation := _by_case(spellings, line[start:end]):
                        yield Term(start, end, translation)

    def get(self, word: str) -> str | None:
        """A single word's entry. Case counts for little here, since a model may fold it."""
        spellings = self._listed.get(_units(word), {})
        return _by_case(spellings, word) or _by_case(spellings, word.upper())


GlossaryLike = Glossary | Mapping[str, str] | str | PathLike[str]


def mark_terms(line: str, *ranks: Iterable[Term]) -> tuple[str, list[str]]:
    """`line` with `MARK` for each term, and what the marks stand for, in order.

    Of terms that overlap, the longest wins, or else the one of the earlier rank. None may cut a URL
    or another protected span.
    """
    terms = sorted(
        (term for rank in ranks for term in rank), key=lambda term: term.start - term.end
    )
    inside = positions_inside(line, SPAN) if terms else set()
    free, chosen = bytearray(b"\1" * len(line)), []
    for term in terms:
        if all(free[term.start : term.end]) and not inside & {term.start, term.end}:
            free[term.start : term.end] = bytes(term.end - term.start)
            chosen.append(term)
    own = (match.start() for match in re.finditer(MARK, line))
    chosen += (Term(at, at + 1, MARK) for at in own if free[at])
    pieces, at = [], 0
    for term in (ordered := sorted(chosen)):
        pieces.append(line[at : term.start])
        at = term.end
    return MARK.join([*pieces, line[at:]]), [term.translation for term in ordered]


def _units(text: str) -> tuple[str, ...]:
    return tuple(normalize("NFC", unit) for unit in _UNIT.findall(fold(text)))


def _capitals(text: str) -> tuple[bool, ...]:
    """Which letters are capitals. Case tells nothing in a term with Han characters, as T恤."""
    capitals = tuple(each.isupper() for each in text if each.isalpha())
    return capitals if any(capitals) and not has_han(text) else ()


def _by_case(spellings: Mapping[tuple[bool, ...], _Listed], text: str) -> str | None:
    """The term Apple matches Apple and APPLE, but not apple."""
    found = spellings.get(_capitals(text)) or spellings.get(())
    if found is None and text.isupper():
        found = next(iter(spellings.values()), None)
    return found.translation if found else None
