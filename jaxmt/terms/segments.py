"""A stretch of a line as the model reads it: with placeholders, and without wrapping tags."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from jaxmt.terms.numbers import NO_MINUTES
from jaxmt.terms.spans import Span
from jaxmt.terms.tags import Wrap
from jaxmt.terms.words import Word, join_words
from jaxmt.text.script import has_han
from jaxmt.text.vocabulary import PLACEHOLDERS

_SUBSTANCE = re.compile(rf"[\w{''.join(PLACEHOLDERS)}]")
_JOINTS = ("-", "–", ":", "/", "~", ".", ",")


class Slot(NamedTuple):
    """Where one span, or a run of hidden ones, lies in a segment's text."""

    words: list[Word]  # what the translation should hold
    start: int
    end: int  # equal to `start` for a tag that was lifted out
    placeholder: str = ""  # none, if the model reads the span itself

    @property
    def span(self) -> Span:
        assert self.words[0].span is not None
        return self.words[0].span

    @property
    def is_in_text(self) -> bool:
        """Whether the model sees the span or its placeholder."""
        return self.start < self.end

    @property
    def may_be_left(self) -> bool:
        """Whether the model read the span and is free to paraphrase it."""
        return self.span.optional and not self.placeholder


@dataclass(slots=True)
class Segment:
    """What the model translates at once, and all that must come back from it."""

    text: str
    slots: list[Slot] = field(default_factory=list)
    wraps: list[Wrap] = field(default_factory=list)

    def revealed(self, tokens: Iterable[str]) -> list[str]:
        """Tokens of the text or of an output, with the spans in place of their placeholders."""
        hidden = defaultdict(list)
        for slot in reversed(self.slots):
            hidden[slot.placeholder].append(join_words(slot.words, chinese=False))
        return [hidden[token].pop() if token and hidden[token] else token for token in tokens]


def make_segment(
    line: str,
    start: int,
    end: int,
    spans: Sequence[Span],
    placeholders: bool,
    may_hide: Callable[[list[Word]], bool] = lambda words: True,
) -> Segment:
    """The segment `line[start:end]`, which holds `spans`.

    Placeholders are used in turn, and again from the first, so a segment may hold any number.
    """
    segment, at, hidden = Segment(""), start, 0
    opened: list[Wrap] = []
    for run in _runs(line, spans) if placeholders else _read_spans(spans):
        first = run[0]
        segment.text += line[at : first.start]
        here, at = len(segment.text), run[-1].end
        siblings = opened[-1].inner if opened else segment.wraps
        if first.kind == "open":
            siblings.append(Wrap(first, None, here, here))
            opened.append(siblings[-1])
        elif first.kind == "close" and opened:
            opened[-1].closer, opened[-1].end = first, here
            opened.pop()
        elif first.kind == "close":
            segment.wraps = [Wrap(None, first, 0, here, segment.wraps)]
        elif placeholders and _is_hidden(run) and may_hide(words := _words(line, run)):
            placeholder, hidden = PLACEHOLDERS[hidden % len(PLACEHOLDERS)], hidden + 1
            segment.text += placeholder
            segment.slots.append(Slot(words, here, here + 1, placeholder))
        elif first.kind == "symbol" and not placeholders:
            segment.slots.append(Slot([Word.of(first)], here, here))
        else:
            segment.text += line[first.start : at]
            segment.slots.append(Slot([Word.of(first)], here, len(segment.text)))
    segment.text += line[at:end]
    for wrap in opened:
        wrap.end = len(segment.text)
    _describe(segment.wraps, segment.text, 0, len(segment.text))
    return segment


def _read_spans(spans: Sequence[Span]) -> Iterator[list[Span]]:
    return ([part] for span in spans for part in span.parts or [span])


def _runs(line: str, spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Spans that form one thing, as 12:30 and "iPhone 13" do, and so share a placeholder."""
    run: list[Span] = []
    chinese = len(spans) > 1 and has_han(line[max(0, spans[0].start - 9) : spans[-1].end + 9])
    for span in spans:
        if run and not _are_joined(run[-1], line[run[-1].end : span.start], span, chinese):
            yield run
            run = []
        run.append(span)
    if run:
        yield run


def _are_joined(left: Span, joint: str, right: Span, chinese: bool) -> bool:
    if not (_may_hide(left) and _may_hide(right)):
        return False
    numbers = [left.kind, right.kind].count("number")
    if joint != " ":
        return joint in _JOINTS if joint else numbers < 2
    return numbers == 0 or (numbers == 1 and chinese)


def _may_hide(span: Span) -> bool:
    """Whether a span can share a placeholder. A number in words is the model's to translate."""
    return span.kind not in ("open", "close") and (
        span.hidden or not span.optional or span.translation == NO_MINUTES
    )


def _is_hidden(run: list[Span]) -> bool:
    return len(run) > 1 or run[0].hidden


def _words(line: str, run: list[Span]) -> list[Word]:
    words = [Word.of(run[0])]
    for left, right in pairwise(run):
        if (joint := line[left.end : right.start]).strip():
            words.append(Word(joint))
        is_translated = "term" in (left.kind, right.kind)
        words.append(Word.of(right, joint == " " or (is_translated and not joint)))
    return words


def _describe(wraps: list[Wrap], text: str, start: int, end: int) -> None:
    """Note what the source tells of each wrap's extent, which attention need not."""
    for wrap in wraps:
        outside = text[start : wrap.start] + text[wrap.end : end]
        last = text[wrap.start : wrap.end].rstrip()[-1:]
        wrap.is_whole = not _SUBSTANCE.search(outside)
        wrap.ends_in_mark = bool(last) and not _SUBSTANCE.match(last)
        _describe(wrap.inner, text, wrap.start, wrap.end)
