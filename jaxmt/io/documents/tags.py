"""Inline codes as the tags that a translator carries through: `<g1>`, `</g1>` and `<x2/>`."""

import re
from collections import Counter
from itertools import count

from jaxmt.io.documents.document import (
    STANDS_ALONE,
    Code,
    Piece,
    Pieces,
    merged,
    partners,
    plain_text,
)

_TAG = re.compile(r"(</?g\d+>|<x\d+/>)")


def tags_for(pieces: Pieces) -> dict[Code, str]:
    """A tag for each code. None is one that the text happens to hold."""
    taken = {re.sub(r"\D", "", tag) for tag in _TAG.findall(plain_text(pieces))}
    numbers = (number for number in map(str, count(1)) if number not in taken)
    pairs = partners(pieces)
    tags: dict[int, str] = {}
    for index, piece in enumerate(pieces):
        if index in pairs:
            number = next(numbers)
            tags[index], tags[pairs[index]] = f"<g{number}>", f"</g{number}>"
        elif isinstance(piece, Code) and index not in tags:
            tags[index] = f"<x{next(numbers)}/>"
    return {code: tags[index] for index, code in enumerate(pieces) if isinstance(code, Code)}


def tagged(pieces: Pieces) -> str:
    """The string to translate."""
    tags = tags_for(pieces)
    return "".join(piece if isinstance(piece, str) else tags[piece] for piece in pieces)


def untagged(translation: str, source: Pieces) -> list[Piece] | None:
    """The translation of `tagged(source)` as pieces, or None if it has lost the structure."""
    codes = {tag: code for code, tag in tags_for(source).items()}
    if {*_TAG.findall(translation)} - {*codes, *_TAG.findall(plain_text(source))}:
        return None
    pieces = merged(codes.get(part, part) for part in _TAG.split(translation))
    return pieces if _structure(pieces) == _structure(source) else None


def _structure(pieces: Pieces) -> object:
    """What a translation must keep: each code once, in the same pair, and no pair emptied."""
    pairs = partners(pieces)
    closers = set(pairs.values())
    opened: list[Piece | None] = [None]
    children: Counter[tuple[Piece | None, Piece]] = Counter()
    unpartnered, filled = [], set()
    for index, piece in enumerate(pieces):
        if isinstance(piece, str):
            filled |= {opened[-1]} if piece.strip() else set()
            continue
        children[opened[-1], piece] += 1
        if index in pairs:
            opened.append(piece)
        elif index in closers:
            if opened.pop() in filled:
                filled.add(opened[-1])
        elif piece.nesting != STANDS_ALONE:
            unpartnered.append(piece)
    return children, unpartnered, filled
