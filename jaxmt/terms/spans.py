"""A stretch of a source line that its translation must keep."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from jaxmt.terms.quantities import Quantity
from jaxmt.text.vocabulary import PLACEHOLDERS

Kind = Literal[
    "code",  # a URL, a path, an option, an identifier or the like, copied exactly
    "format",  # a format string's field
    "word",  # a word in another script than the source's, or a sign such as ≥
    "number",
    "term",  # of the glossary, or a name
    "symbol",  # an emoji or the like, or a tag that has no partner
    "open",  # a tag that wraps words
    "close",
    "layout",  # an indent, a list marker, a line break or a gap between columns
]

SPAN, OPEN, CLOSE, REST = PLACEHOLDERS[:4]
"""What `masked` writes for a span's first character, and for its others."""


@dataclass(frozen=True, eq=False, slots=True)
class Span:
    """`line[start:end]`, and what the translation should hold for it."""

    kind: Kind
    start: int
    end: int
    translation: str
    hidden: bool = True  # behind a placeholder, from a model that has them
    optional: bool = False  # a model that reads it may paraphrase it, but not change its value
    values: frozenset[Decimal] = frozenset()  # a number is kept if any of these is written
    quantity: Quantity | None = None  # or if it is converted to another unit
    numbered: str = ""  # a format field with its argument's position, such as %2$s
    parts: tuple["Span", ...] = ()  # a date's numbers, which are checked one by one if it is read


def masked(line: str, spans: Iterable[Span]) -> str:
    """The line with its spans blanked out, at the same length, so that no pattern sees inside."""
    pieces, at = list[str](), 0
    for span in spans:
        mark = OPEN if span.kind == "open" else CLOSE if span.kind == "close" else SPAN
        pieces += line[at : span.start], mark.ljust(span.end - span.start, REST)
        at = span.end
    return "".join(pieces) + line[at:]
