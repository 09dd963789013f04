"""Cutting a line into pieces that a sentence-level model can translate whole."""

import re
from collections.abc import Callable, Iterator

from jaxmt.terms.spans import MARK, SPAN, positions_inside
from jaxmt.text.script import HAN

_QUOTATION = re.compile(r'“[^“”]{0,200}”|「[^「」]{0,200}」|（[^（）]{0,200}）|"[^"]{0,200}"')
_CLOSING_TAGS = r"(?:</[A-Za-z][\w:-]*>)*"
_SENTENCE_END = re.compile(
    rf"[。！？!?]+[”’」』）\"')]*{_CLOSING_TAGS}\s*"
    # A full stop, unless it follows an initial or a title such as "Mr" or "Prof".
    r"|(?<!\b[A-Za-z])(?<!\b[A-Z][a-z])(?<!\bMrs)(?<!\bProf)(?<!\bvs)\.[”’\"')]*"
    rf"{_CLOSING_TAGS}(?:\s+|(?<=>))(?=[“\"]?[A-Z{MARK}]|<[A-Za-z])"
)
_LESSER_BREAKS = [
    re.compile(mark) for mark in (r"[；;：:]\s*", r"[，、]\s*|,\s+", r"\s+", r"(?s).")
]
_WORD = re.compile(rf"[\w{MARK}]")
_WORD_OR_MARK = re.compile(rf"[^\W{HAN}]+(?:['’-][^\W{HAN}]+)*|\S")
_OPENING = re.compile(r"[“「《（\"(<{%]{0,3}" + _WORD.pattern)


def split_sentences(line: str) -> list[str]:
    """The sentences of a line. Quotations and protected spans stay whole."""
    inside = positions_inside(line, SPAN) | positions_inside(line, _QUOTATION)
    sentences, start, word = [], 0, _WORD.search(line)
    for end in _SENTENCE_END.finditer(line):
        between_words = word and word.start() < end.start() and _OPENING.match(line, end.end())
        if between_words and end.start() + 1 not in inside:
            sentences.append(line[start : end.end()])
            start, word = end.end(), _WORD.search(line, end.end())
    return [*sentences, line[start:]]


def split_to_fit(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halve `text` at the strongest break near its middle until every piece fits."""
    if fits(text) or (cut := _best_cut(text)) is None:
        yield text
    else:
        yield from split_to_fit(text[:cut], fits)
        yield from split_to_fit(text[cut:], fits)


def word_edge(text: str, at: int, *, end: bool) -> int:
    """The start or the end of the word, Han character or mark that holds `text[at - 1]`."""
    for word in _WORD_OR_MARK.finditer(text):
        if word.end() >= at:
            return word.end() if end else word.start()
    return len(text)


def _best_cut(text: str) -> int | None:
    inside, length = positions_inside(text, SPAN), len(text)
    # Breaks in the middle come first, so that the halving stays balanced.
    searches = [(mark, length // 8) for mark in (_SENTENCE_END, *_LESSER_BREAKS)]
    for mark, margin in [*searches, (_LESSER_BREAKS[-1], 0)]:
        cuts = (match.end() for match in mark.finditer(text))
        allowed = [cut for cut in cuts if margin < cut < length - margin and cut not in inside]
        if allowed:
            return min(allowed, key=lambda cut: abs(2 * cut - length))
    return None
