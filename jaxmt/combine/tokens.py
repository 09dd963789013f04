"""Raw text to the tokens that systems vote on, and a path of tokens back to text."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from jaxmt.text.script import HAN

Tokens = tuple[str, ...]
Unit = Literal["word", "character"]

_UNSPACED = f"{HAN}\u3040-\u30ff"
_LETTER = f"(?:[^\\W{_UNSPACED}]|[\u0300-\u036f])"
_TOKEN = {
    "character": re.compile(r"\S"),
    "word": re.compile(
        rf"""
        https?://[!#-;=?-~]*[A-Za-z0-9/=]  # addresses, tags and placeholders stay whole
        | </?[A-Za-z][^<>]{{0,200}}> | \{{\w{{0,50}}\}} | %[sd] | &\#?\w{{1,8}};
        | {_LETTER}+ (?: (?: ['’.@-] | (?<=\d)[,:](?=\d) ) {_LETTER}+ )*
        | \.\.\. | …… | ——
        | \S [\u0300-\u036f\ufe0f\U0001f3fb-\U0001f3ff]* (?:\u200d\S\ufe0f?)*
        """,
        re.VERBOSE,
    ),
}
_SPLIT = {unit: re.compile(f"({p.pattern})", p.flags).split for unit, p in _TOKEN.items()}
_WIDE = re.compile(f"[{_UNSPACED}\u3001-\u303f\uff01-\uff65]")
_OPENING = frozenset("([“‘$£¥€#/")
_CLOSING = frozenset(")]”’.,;:!?%/…")
_BRACKETS = list(zip("([（《【“", ")]）》】”", strict=True))


def tokenise(text: str, unit: Unit) -> Tokens:
    """Words, Han characters and punctuation marks; or, for names, lower-cased characters."""
    return tuple(_TOKEN[unit].findall(text.lower() if unit == "character" else text))


def unclosed(text: str) -> tuple[int, ...]:
    """How many brackets and quotation marks of each kind the text leaves open."""
    return (text.count('"') % 2, *(text.count(a) - text.count(b) for a, b in _BRACKETS))


class Detokeniser:
    """Writes tokens out as the texts that they came from, best first, were written."""

    def __init__(self, texts: Sequence[str], unit: Unit) -> None:
        self._unit, self._best = unit, texts[0]
        self._originals: dict[Tokens, str] = {}
        counts: Counter[tuple[str, str, str]] = Counter()
        for text in texts:
            pieces = _SPLIT[unit](text.lower() if unit == "character" else text)
            tokens = tuple(pieces[1::2])
            self._originals.setdefault(tokens, text)
            counts.update(zip(tokens, pieces[2::2], tokens[1:], strict=False))
        self._gaps = {(left, right): gap for (left, gap, right), _ in counts.most_common()[::-1]}

    def join(self, tokens: Tokens) -> str:
        if tokens in self._originals:
            return self._originals[tokens]
        pieces, in_quotes = list(tokens[:1]), False
        for left, right in pairwise(tokens):
            in_quotes ^= left == '"'
            pieces += self._gap(left, right, in_quotes), right
        text = "".join(pieces)
        if self._unit == "word" or self._best.islower():
            return text
        return text.upper() if self._best.isupper() else text.title()

    def _gap(self, left: str, right: str, in_quotes: bool) -> str:
        if (left, right) in self._gaps:
            return self._gaps[left, right]
        if self._unit == "character":
            return ""
        if self._is_spaced_out:
            return " "
        opens = left in _OPENING or (left == '"' and in_quotes)
        closes = right.replace("...", "…") in _CLOSING or (right == '"' and in_quotes)
        touches_han = _WIDE.match(left[-1]) or _WIDE.match(right)
        return "" if opens or closes or touches_han else " "

    @cached_property
    def _is_spaced_out(self) -> bool:
        """Whether the texts were tokenised already, with spaces even before their commas."""
        gaps = [gap for (_, right), gap in self._gaps.items() if right in ",.?!"]
        return sum(map(bool, gaps)) > len(gaps) / 2
