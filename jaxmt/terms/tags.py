"""Tags that wrap words. A model translates better without them, so they are put back afterwards."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jaxmt.terms.spans import REST, Span, masked
from jaxmt.terms.words import Word

_PAIRED_TAG = re.compile(r"<(/?)([^\s<>/]+)[^<>]*(?<!/)>")
# Markdown's bold and struck-out text, and its links.
_MARKDOWN = re.compile(
    r"(?<![*0-9A-Za-z])(\*\*|~~)(?![\s*])[^*~\n]{1,300}(?<!\s)(\1)(?![*0-9A-Za-z])"
    r"|(!?\[)[^\[\]\n]{1,300}(\]\((?:[^\s()]|\([^\s()]*\)){0,4000}\))"
)


@dataclass
class Wrap:
    """Tags around `segment.text[start:end]`. One of them may lie in another sentence."""

    opener: Span | None
    closer: Span | None
    start: int
    end: int
    inner: list["Wrap"] = field(default_factory=list)
    tokens: slice = field(init=False)  # of the source, once they are known
    is_whole: bool = False  # it holds every word of what it lies in
    ends_in_mark: bool = False  # its last character is punctuation


def pair_tags(line: str, spans: list[Span]) -> list[Span]:
    """The spans, in which the tags that have a partner now open and close, properly nested."""
    spans = _with_markdown(line, spans)
    opened: list[tuple[str, int]] = []
    waiting = Counter[str]()
    for index, span in enumerate(spans):
        if span.kind in ("open", "close"):
            closes, name = span.kind == "close", "markdown"
            spans[index] = replace(span, kind="symbol")
        elif span.kind == "symbol" and (tag := _PAIRED_TAG.fullmatch(span.translation)):
            closes, name = bool(tag[1]), tag[2].lower()
        else:
            continue
        if not closes:
            opened.append((name, index))
            waiting[name] += 1
        while closes and waiting[name]:
            other, partner = opened.pop()
            waiting[other] -= 1
            if other == name:
                spans[partner] = replace(spans[partner], kind="open")
                spans[index], closes = replace(span, kind="close"), False
    return spans


def project(words: list[Word], wraps: Sequence[Wrap]) -> list[Word]:
    """Put each pair of tags around the words that were written while attending to its own.

    The surest pair divides the words, and the others go to one side of it, so none overlap.
    """
    if not wraps:
        return words
    masses = {id(wrap): _mass(words, wrap) for wrap in wraps}
    wrap = max(wraps, key=lambda w: (not (w.opener and w.closer), masses[id(w)].max(initial=0)))
    first, stop = _wrapped(words, wrap, masses[id(wrap)])

    def goes_before(other: Wrap) -> bool:
        if not (wrap.opener and wrap.closer) or not (first and stop < len(words)):
            return not wrap.closer or (bool(wrap.opener) and first > 0)
        mass = masses[id(other)]
        return (mass[:first].max(), other.start < wrap.start) > (mass[stop:].max(), False)

    before, after = (
        [other for other in wraps if other is not wrap and goes_before(other) == side]
        for side in (True, False)
    )
    opener, closer = ([Word.of(tag)] if tag else [] for tag in (wrap.opener, wrap.closer))
    inside = project(words[first:stop], wrap.inner)
    return [
        *project(words[:first], before),
        *opener,
        *inside,
        *closer,
        *project(words[stop:], after),
    ]


def best_run(mass: np.ndarray) -> tuple[int, int]:
    """The start and stop of the run of words that most exceeds half of the peak."""
    totals = np.concatenate([[0], np.cumsum(mass - mass.max() / 2)])
    stop = int(np.argmax(totals[1:] - np.minimum.accumulate(totals[:-1]))) + 1
    return int(np.argmin(totals[:stop])), stop


def _mass(words: Sequence[Word], wrap: Wrap) -> np.ndarray:
    return np.array([word.is_solid * word.attention[wrap.tokens].sum() for word in words])


def _wrapped(words: Sequence[Word], wrap: Wrap, mass: np.ndarray) -> tuple[int, int]:
    """Which words a pair of tags goes around. Punctuation goes in only as in the source."""
    solid = [at for at, word in enumerate(words) if word.is_solid]
    if not solid:
        first = stop = len(words)
    elif wrap.is_whole:
        first, stop = 0, solid[-1] + 1
    else:
        first, stop = best_run(mass[solid])
        first, stop = solid[first], solid[stop - 1] + 1
    while 0 < first < len(words) and words[first].continues:
        first -= 1
    if wrap.start == wrap.end:
        stop = first
    while first < stop < len(words) and words[stop].continues:
        stop += 1
    while wrap.ends_in_mark and stop < len(words) and not words[stop].is_solid:
        stop += 1
    return first if wrap.opener else 0, stop if wrap.closer else len(words)


def _with_markdown(line: str, spans: list[Span]) -> list[Span]:
    """The spans, and Markdown's inline marks as tags. A link's target goes into its closing one."""
    if not re.search(r"\*\*|~~|\]\(", line):
        return list(spans)
    marks: list[Span] = []
    for match in _MARKDOWN.finditer(masked(line, spans)):
        (start, first), (last, end) = map(match.span, (1, 2) if match[1] else (3, 4))
        marks.append(Span("open", start, first, line[start:first]))
        marks.append(Span("close", last, end, line[last:end]))
    free = masked(line, marks)
    kept = (span for span in spans if free[span.start] != REST)
    return sorted([*marks, *kept], key=lambda span: span.start)
