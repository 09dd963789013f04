"""A translation as a list of words, among which spans are placed, and those words as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jaxmt.terms.formats import is_reordered
from jaxmt.terms.spans import Span
from jaxmt.text.numerals import ORDINAL_SUFFIX
from jaxmt.text.script import is_wide, space_latin
from jaxmt.text.vocabulary import PLACEHOLDERS

_ARTICLE, _VOWEL = re.compile(r"(?:^|\s)a$"), re.compile("[aeioAEIO][A-Za-z]?[a-z]")
_UNALIGNED = np.zeros(0)
_ENDING = re.compile(rf"(?:s|{ORDINAL_SUFFIX})\b")


@dataclass(slots=True)
class Word:
    """A span's translation, or some of the model's own text: one word, once it is aligned."""

    text: str
    space: bool = False  # before it
    span: Span | None = None
    start: int = 0  # in the model's output
    attention: np.ndarray = field(default_factory=lambda: _UNALIGNED)  # over the source's tokens
    continues: bool = False  # the word before it, so that no tag may come between

    @classmethod
    def of(cls, span: Span, space: bool = False) -> "Word":
        return cls(span.translation, space, span)

    @property
    def is_solid(self) -> bool:
        """Whether this is a span or a word, and not punctuation."""
        return self.span is not None or self.text[0].isalnum()

    @property
    def is_tag(self) -> bool:
        """Whether this is one of a pair of tags, which take no room between words."""
        return self.span is not None and self.span.kind in ("open", "close")


def set_apart(words: list[Word], first: int, stop: int) -> None:
    """Fit the spans `words[first:stop]` among their neighbours: with spaces, and a or an."""
    if first:
        before, last = words[first - 1], words[first - 1].text[-1]
        would_grow = {last, words[first].text[0]} <= set("-/\\")  # as -a into --a
        words[first].space |= _is_solid(before, last) or last in ",;" or would_grow
        if _ARTICLE.search(before.text) and _VOWEL.match(words[first].text):
            before.text += "n"
    if stop < len(words) and _is_solid(after := words[stop], after.text[:1]):
        span = words[stop - 1].span
        after.space |= not (
            span and span.kind in ("number", "format") and _ENDING.match(after.text)
        )


def capitalise_term(words: list[Word]) -> list[Word]:
    """The words of a sentence, in which a term that comes first is capitalised, unless as iPad."""
    at = next((at for at, word in enumerate(words) if not word.is_tag), None)
    if at is None or not (first := words[at]).span or first.span.kind not in ("term", "number"):
        return words
    if first.text != first.span.translation or not first.text.partition(" ")[0].islower():
        return words
    return [
        *words[:at],
        replace(first, text=first.text[0].upper() + first.text[1:]),
        *words[at + 1 :],
    ]


def join_words(words: Sequence[Word], *, chinese: bool, spaces_latin: bool = False) -> str:
    """Words as text. Spaces stand outside tags, and Chinese is spaced as its corpus is."""
    if len(words) == 1 and not (words[0].span or spaces_latin):
        return words[0].text
    renumber = is_reordered([word.span for word in words if word.span])
    pieces: list[str] = []
    last, space, gap = "", False, 0  # the last character, and where a space after it would go
    for word in words:
        text, span, space = word.text, word.span, space or word.space
        if span and word.is_tag:
            gap += span.kind == "close" and gap == len(pieces)
            pieces.append(text)
            continue
        if span and span.kind == "layout":
            last = end = ""
        else:
            text = (renumber and span and span.numbered) or text
            # Beside Chinese, all of a span counts as Latin text, be it a dot or a bracket.
            start, end = ("x" if span and c.isascii() else c for c in (text[0], text[-1]))
            if chinese and last and (is_wide(last) or is_wide(start)):
                space = spaces_latin and space_latin(last + start) != last + start
        pieces.insert(gap, " " if space and last else "")
        pieces.append(space_latin(text) if spaces_latin and not span else text)
        last, space, gap = end, False, len(pieces)
    return "".join(pieces)


def _is_solid(word: Word, edge: str) -> bool:
    return word.span is not None or edge.isalnum() or edge in PLACEHOLDERS
