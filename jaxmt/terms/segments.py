"""A user's line as the pieces that a model translates, and their translations as one line again."""

import heapq
import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxmt.nbest import Hypothesis, NBest
from jaxmt.terms.sentences import split_sentences, split_to_fit
from jaxmt.terms.spans import MARK, SPAN, protect
from jaxmt.terms.tags import Wrap, lift_tags
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import join_chinese
from jaxmt.text.vocabulary import PLACEHOLDERS

_MARKS = re.compile(f"({MARK})")
_ONLY_SPANS = re.compile(rf"[\s{''.join(PLACEHOLDERS)}]*")


class Segment(NamedTuple):
    text: str  # with placeholders for its spans
    spans: list[str]
    wraps: Sequence[Wrap] = ()  # the spans that are not in `text`

    @property
    def needs_translating(self) -> bool:
        return not _ONLY_SPANS.fullmatch(self.text) if self.spans else bool(self.text.strip())


def segments_of(line: str, source: Pipeline, limit: int | None) -> list[Segment]:
    """The line's sentences, cut further where one has over `limit` tokens or too many spans."""

    def hide(text: str) -> Segment:
        return Segment(*protect(text)) if source.placeholders else Segment(text, [])

    def fits(text: str) -> bool:
        if source.placeholders and len(SPAN.findall(text)) > len(PLACEHOLDERS):
            return False
        return limit is None or len(source.encode([hide(text).text])[0]) <= limit

    sentences = [line] if limit is None else split_sentences(line)
    return [hide(piece) for text in sentences for piece in split_to_fit(text, fits)]


def with_terms(segments: list[Segment], terms: Sequence[str], *, chinese: bool) -> list[Segment]:
    """A marked line's segments, whose spans now hold the terms that the marks stood for."""
    waiting = iter(terms)

    def filled(span: str) -> str:
        pieces = [
            next(waiting) if piece == MARK else piece for piece in _MARKS.split(span) if piece
        ]
        text = pieces[0]
        for piece in pieces[1:]:
            touching = chinese or text[-1] in f">{MARK}" or piece[0] in f"<{MARK}"
            text += piece if touching else f" {piece}"
        return text

    return [Segment(text, list(map(filled, spans))) for text, spans, _ in segments]


def without_tags(segment: Segment) -> Segment:
    if segment.spans and segment.needs_translating:
        return Segment(*lift_tags(segment.text, segment.spans))
    return segment


def rejoin(parts: Sequence[NBest], n: int, *, chinese: bool) -> NBest:
    """The n best ways to choose a translation of each part. Their scores add."""
    if len(parts) == 1:
        return parts[0]
    # A choice is a linked list, so that a line of many parts is not copied at each of them.
    best: list[tuple[float, tuple]] = [(0.0, ())]
    for part in parts:
        options = (
            (score + one.score, (chosen, one.text)) for score, chosen in best for one in part
        )
        best = heapq.nlargest(n, options, key=lambda option: option[0])
    join = join_chinese if chinese else " ".join
    return [Hypothesis(join(_texts(chosen)), score) for score, chosen in best]


def _texts(chosen: tuple) -> list[str]:
    texts = []
    while chosen:
        chosen, text = chosen
        texts.append(text)
    return [text for text in reversed(texts) if text]
