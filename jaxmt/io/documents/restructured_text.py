"""The inline markup of reStructuredText, as Sphinx leaves it in the messages of a catalogue."""

import re
from collections import Counter
from itertools import pairwise

from jaxmt.io.documents.document import (
    CLOSES,
    OPENS,
    Code,
    Pieces,
    Segment,
    pieces_between,
    plain_text,
    with_markup,
)

_INLINE = re.compile(
    r"``.+?``|(?::[\w:.+-]{1,40}:)?`[^`]+`_{0,2}|\|\w[^|]{0,80}\||\[[#\w]+\]_|::\Z"
    r"|(?<![\w*])(\*{1,2})(?=\S)[^*`]+(?<=\S)\1(?![\w*])"
)


def segment(line: int, message: str) -> Segment:
    """A message with its roles, literals, links and emphasis as codes."""
    if "\n" in message:  # Sphinx joins a paragraph's lines, so this is a block of code
        return Segment(line, [Code(message, 0)])
    codes = []
    for found in _INLINE.finditer(message):
        if stars := found[1]:
            codes += [
                Code(stars, found.start(), OPENS, stars),
                Code(stars, found.end() - len(stars), CLOSES, stars),
            ]
        else:  # a final :: introduces a block of code, and must stay last
            codes.append(Code(found[0], found.start(), CLOSES * (found[0] == "::"), "literal"))
    pieces = pieces_between(message, 0, len(message), codes)
    return Segment(line, pieces, lambda translation: _marks(translation) <= _marks(pieces))


def written(pieces: Pieces) -> str:
    """The message, with a space where markup would touch a word and so not be recognised."""
    spaced = list(pieces[:1])
    for before, piece in pairwise(pieces):
        if isinstance(piece, Code) and piece.nesting != CLOSES:
            touches = with_markup([before])[-1].isalnum()
        else:
            ends_markup = isinstance(before, Code) and before.nesting != OPENS
            touches = ends_markup and with_markup([piece])[0].isalnum()
        spaced += [" ", piece] if touches else [piece]
    return with_markup(spaced)


def _marks(pieces: Pieces) -> Counter[str]:
    return Counter(re.findall(r"[*`|\\]|_\b", plain_text(pieces)))
