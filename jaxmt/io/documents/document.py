"""A document as segments with inline codes, and a way to put their translations back.

Every adapter splices translations into the original text, so the rest is never reformatted.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import ClassVar, NamedTuple, TypeAlias

from jaxmt.errors import UserError

OPENS, STANDS_ALONE, CLOSES = 1, 0, -1


@dataclass(frozen=True, eq=False, slots=True)
class Code:
    """Inline markup, which a translation carries along unchanged.

    A code that opens or closes and has no partner in its segment keeps its order among such codes.
    """

    markup: str
    start: int  # in the text that it came from
    nesting: int = STANDS_ALONE
    name: str = ""  # the same in a code and its partner

    @property
    def end(self) -> int:
        return self.start + len(self.markup)


Piece: TypeAlias = str | Code  # a string is plain text, with nothing escaped
Pieces: TypeAlias = Sequence[Piece]


@dataclass(frozen=True, eq=False, slots=True)
class Segment:
    """Text that is translated as a whole: a message, a paragraph, a subtitle's sentence."""

    line: int
    pieces: Pieces
    # Whether a translation can be written without changing the document's structure.
    accepts: Callable[[Pieces], bool] = lambda translation: True


Translations: TypeAlias = Mapping[Segment, Pieces]


class Languages(NamedTuple):
    source: str  # "" if the model does not know
    target: str


class Document(ABC):
    """A parsed file. A subclass finds its `segments` in `parse`, and writes them in `render`."""

    line_end: ClassVar = re.compile(r"\r*\n|\r")  # CR CR LF is CRLF that was converted again

    def __init__(self, text: str, name: str, languages: Languages) -> None:
        self.text, self.name, self.languages = text, name, languages
        self.segments: list[Segment] = []
        self.declared_targets: set[str] = set()  # the languages that a bilingual file names
        self.has_bom = False
        self.parse()

    @abstractmethod
    def parse(self) -> None:
        """Fill `segments`, or raise `damaged`."""

    @abstractmethod
    def render(self, translations: Translations) -> str:
        """The document with these translations in it. Other segments stay as they were."""

    def written(self, translations: Translations) -> str:
        """What to save as UTF-8."""
        text = self.render(translations) if translations else self.text
        return "\ufeff" * self.has_bom + self.declared_as_utf8(text).removeprefix(
            "\ufeff" * self.has_bom
        )

    def declared_as_utf8(self, text: str) -> str:
        """The text, with any declaration of its encoding made true."""
        return text

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in self.line_end.finditer(self.text))]

    @cached_property
    def newline(self) -> str:
        """The line ending to use in new lines."""
        return first[0] if (first := self.line_end.search(self.text)) else "\n"

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def damaged(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}, {cause}.")


class Edit(NamedTuple):
    """Replaces `text[start:end]`. The edits within the codes that it holds apply too."""

    start: int
    end: int
    pieces: Pieces  # escaped already


class Splicer:
    """A text with edits, which may nest, as an image's `alt` does in its paragraph."""

    def __init__(self, text: str, edits: Iterable[Edit]) -> None:
        self._text = text
        self._edits = sorted(edits, key=lambda edit: edit[:2])
        self._starts = [edit.start for edit in self._edits]

    def whole(self) -> str:
        return self.between(0, len(self._text) + 1)

    def between(self, start: int, end: int) -> str:
        """The edited form of `text[start:end]`."""
        parts, index = [], bisect_left(self._starts, start)
        for edit in self._edits[index : bisect_left(self._starts, end)]:
            if start <= edit.start and edit.end <= end:
                parts += [self._text[start : edit.start], *map(self._written, edit.pieces)]
                start = edit.end
        return "".join([*parts, self._text[start:end]])

    def _written(self, piece: Piece) -> str:
        if isinstance(piece, str):
            return piece
        # What is nested in a code lies past its first character.
        return piece.markup[:1] + self.between(piece.start + 1, piece.end)


def pieces_between(
    text: str, start: int, end: int, codes: Iterable[Code], unescape: Callable[[str], str] = str
) -> list[Piece]:
    """`text[start:end]` as the given codes, which are in order, and the plain text around them."""
    pieces: list[Piece] = []
    for code in codes:
        pieces += [unescape(text[start : code.start]), code]
        start = code.end
    return merged([*pieces, unescape(text[start:end])])


def merged(pieces: Iterable[Piece]) -> list[Piece]:
    """The pieces with neighbouring strings joined, and empty ones dropped."""
    result: list[Piece] = []
    for is_text, run in groupby(filter(None, pieces), lambda piece: isinstance(piece, str)):
        neighbours = list(run)
        result += ["".join(map(str, neighbours))] if is_text else neighbours
    return result


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The range without the white space at its ends."""
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def partners(pieces: Pieces) -> dict[int, int]:
    """For the index of each code that opens a well-nested pair, that of the one that closes it."""
    pairs: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    open_names: Counter[str] = Counter()
    for index, piece in enumerate(pieces):
        if isinstance(piece, str):
            continue
        if piece.nesting == OPENS:
            opened.append((piece.name, index))
            open_names[piece.name] += 1
        while piece.nesting == CLOSES and open_names[piece.name]:
            name, opener = opened.pop()
            open_names[name] -= 1
            if name == piece.name:
                pairs[opener] = index
                break
    return pairs


def plain_text(pieces: Pieces) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))


def with_markup(pieces: Pieces) -> str:
    return "".join(piece if isinstance(piece, str) else piece.markup for piece in pieces)


def escaped(pieces: Pieces, escape: Callable[[str], str]) -> list[Piece]:
    return [escape(piece) if isinstance(piece, str) else piece for piece in pieces]


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
