"""A line as the segments that the model translates, among the layout and the text that stay."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.segments import Segment, make_segment
from jaxmt.terms.sentences import best_cut, sentence_ends
from jaxmt.terms.spans import Span, masked
from jaxmt.terms.words import Word, join_words
from jaxmt.text.casing import truecase
from jaxmt.text.normalize import tidy_source
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import HAN

_MOST_SPANS = 64  # in a segment, which bounds the work of placing them
_SCRIPTS = {"zh": re.compile(f"[{HAN}]"), "en": re.compile("[A-Za-z]")}
_ANY_LETTER = re.compile(r"[^\W\d_]")
_PUNCTUATION = {  # by target language, for text that the model does not see
    "zh": dict(zip(map(ord, ".,;:!?"), "。，；：！？", strict=True)),
    "en": {ord(wide): f"{own} " for wide, own in zip("。，、；：！？", ".,,;:!?", strict=True)},
}
_BLOCK_TAG = re.compile(r"</|<(?:p|br|hr|li|div|img|t[dhr]|h[1-6])\b", re.IGNORECASE)
_start = attrgetter("start")


class Sentence(NamedTuple):
    """A sentence, or a piece of a long one, and where it lies in its line."""

    segment: Segment
    start: int
    end: int


Part = Sentence | list[Word]
"""Something to translate, or words that are settled."""


class SourceLine:
    """A line with its spans, cut into parts."""

    def __init__(
        self,
        line: str,
        terms: Sequence[Span],
        finder: SpanFinder,
        source: Pipeline,
        target: Pipeline,
    ) -> None:
        """`terms` are placed in the line as `tidy_source` gives it."""
        self._finder, self._placeholders, self._target = finder, source.placeholders, target
        self._script = _SCRIPTS.get(finder.source, _ANY_LETTER)
        self._text = self._read = tidy_source(line)
        self._copy = None if terms or self._script.search(self._text) else line
        self._spans = finder(self._text, terms) if self._copy is None else []
        self._masked = masked(self._text, self._spans) if self._spans else self._text
        if not source.chinese and (cased := truecase(self._masked, source.knows)) != self._masked:
            columns = zip(self._text, self._masked, cased, strict=True)
            self._read = "".join(new if new != old else own for own, old, new in columns)

    def join(self, parts: Sequence[list[Word]]) -> str:
        """The line's translation, from the words of each of its parts."""
        if self._copy is not None:
            return self._copy if self._copy.strip(" \u3000\xa0\r") else ""
        words: list[Word] = []
        for part in filter(None, parts):
            is_apart = words and not (_is_block_tag(words[-1].span) or _is_block_tag(part[0].span))
            words += [replace(part[0], space=True), *part[1:]] if is_apart else part
        if self._spans and any(span.translation.startswith("<") for span in self._spans):
            words = self._without_markup(words)
        target = self._target
        chinese = target.chinese and not (target.pretokenized or target.units == "tokens")
        return join_words(words, chinese=chinese, spaces_latin=target.spaces_latin)

    def parts(self) -> list[Part]:
        """The line's layout and its sentences, in order, unless it is to be copied whole."""
        if self._copy is not None:
            return []
        if not self._spans and not any(sentence_ends(self._text, self._finder.source)):
            return [Sentence(Segment(self._read), 0, len(self._text))]  # as most lines are
        parts, at = list[Part](), 0
        for span in self._spans:
            if span.kind == "layout":
                parts += self._sentences(at, span.start)
                parts.append([Word(self._marker(span.translation), span=span)])
                at = span.end
        return [*parts, *self._sentences(at, len(self._text))]

    def halves(self, start: int, end: int) -> list[Part] | None:
        """The parts of a sentence that is cut near its middle, if it can be."""
        if (cut := best_cut(self._masked[start:end])) is None:
            return None
        return [*self._sentence(start, start + cut), *self._sentence(start + cut, end)]

    def _sentences(self, start: int, end: int) -> Iterator[Part]:
        ends = sentence_ends(self._masked[start:end], self._finder.source)
        for first, stop in pairwise([start, *(start + at for at in ends), end]):
            yield from self._sentence(first, stop)

    def _sentence(self, start: int, end: int) -> Iterator[Part]:
        """One sentence, apart from the symbols at its edges, which stay there."""
        spans = self._spans_in(start, end)
        if not self._script.search(self._masked, start, end):
            yield self._copied(start, end, spans)
            return
        first, stop = start, end
        while spans and _stays_at_edge(spans[0]) and not self._text[first : spans[0].start].strip():
            first = spans.pop(0).end
        while spans and _stays_at_edge(spans[-1]) and not self._text[spans[-1].end : stop].strip():
            stop = spans.pop().start
        if first > start:
            yield self._copied(start, first, self._spans_in(start, first))
        if len(spans) > _MOST_SPANS and (halves := self.halves(first, stop)):
            yield from halves
        else:
            segment = make_segment(self._read, first, stop, spans, self._placeholders)
            yield Sentence(segment, first, stop)
        if stop < end:
            yield self._copied(stop, end, self._spans_in(stop, end))

    def _copied(self, start: int, end: int, spans: Sequence[Span]) -> list[Word]:
        """Text that has no word to translate. Its terms, dates and scale words still change."""
        changed = [
            span.kind == "term"
            or (
                span.kind == "number"
                and bool(self._script.search(self._text, span.start, span.end))
            )
            for span in spans
        ]
        is_prose = any(changed) or self._finder.source == "zh"  # unlike the dot of "1.2."
        marks = _PUNCTUATION.get(self._finder.target, {}) if is_prose else {}
        words, at, space = [], start, False
        for span, is_changed in zip([*spans, None], [*changed, False], strict=True):
            between = self._text[at : span.start if span else end].translate(marks)
            if between.strip():
                words.append(Word(" ".join(between.split()), between[0].isspace()))
            if span:
                text = span.translation if is_changed else self._text[span.start : span.end]
                apart = not between and (space or is_changed)
                words.append(Word(text, apart or between[-1:].isspace(), span))
                at, space = span.end, is_changed
        return words

    def _without_markup(self, words: list[Word]) -> list[Word]:
        """Among tags, the model may not write the characters that would make them ill-formed."""
        stand_ins = {"<": "", ">": "", "&": "和" if self._target.chinese else "and"}
        changes = {ord(c): new for c, new in stand_ins.items() if c not in self._masked}
        changed = (w if w.span else replace(w, text=w.text.translate(changes)) for w in words)
        return [word for word in changed if word.text]

    def _marker(self, layout: str) -> str:
        """Layout as the target language types it: a list's 1、 is 1. outside Chinese."""
        is_bare = layout.endswith(("、", ".")) and self._finder.target != "zh"
        return f"{layout[:-1]}. " if is_bare else layout

    def _spans_in(self, start: int, end: int) -> list[Span]:
        first, stop = (bisect_left(self._spans, at, key=_start) for at in (start, end))
        return self._spans[first:stop]


def _stays_at_edge(span: Span) -> bool:
    """Whether a span is no part of the sentence. A tag such as <file> or <x/> may be a word."""
    return span.kind == "symbol" and (not span.translation.startswith("<") or _is_block_tag(span))


def _is_block_tag(span: Span | None) -> bool:
    return span is not None and span.kind == "symbol" and bool(_BLOCK_TAG.match(span.translation))
