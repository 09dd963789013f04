"""All that a line's translation must keep, found alike for training and for translating."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from jaxmt.terms.formats import number_fields
from jaxmt.terms.literals import check_patterns, find_literals
from jaxmt.terms.numbers import find_numbers
from jaxmt.terms.spans import Span, masked
from jaxmt.terms.tags import pair_tags
from jaxmt.text.script import primary_code

_start, _end = attrgetter("start"), attrgetter("end")


@dataclass(frozen=True)
class SpanFinder:
    """Finds the spans of one language pair. Only Chinese and English numbers are read by value."""

    source: str
    target: str
    patterns: tuple[str, ...] = ()  # the user's own, whose matches are copied

    @classmethod
    def of(cls, source: str, target: str, patterns: Iterable[str] = ()) -> "SpanFinder":
        """For two language codes. An imported model leaves English's blank."""
        return cls(primary_code(source or "en"), primary_code(target or "en")).keeping(patterns)

    def keeping(self, patterns: Iterable[str]) -> "SpanFinder":
        """The finder with further patterns of the user's."""
        return replace(self, patterns=(*check_patterns(patterns), *self.patterns))

    @cached_property
    def reads_numbers(self) -> bool:
        return {self.source, self.target} == {"zh", "en"}

    def __call__(self, line: str, terms: Sequence[Span] = ()) -> list[Span]:
        """The line's spans in order, none overlapping, with those `terms` that fit among them."""
        spans = list(find_literals(line, self.source, self.patterns, self.reads_numbers))
        if spans:
            spans = number_fields(pair_tags(line, spans))
        if terms:
            spans = _with_terms(spans, terms, len(line))
        if self.reads_numbers:
            spans += find_numbers(masked(line, spans) if spans else line, self.source, self.target)
        return sorted(spans, key=_start) if spans else spans


def _with_terms(spans: list[Span], terms: Sequence[Span], length: int) -> list[Span]:
    """Add terms, the longest first. One may take the place of whole words, but cut no span."""
    taken, chosen = bytearray(length), []
    for term in sorted(terms, key=lambda term: term.start - term.end):
        first = bisect_right(spans, term.start, key=_end)
        covered = spans[first : bisect_left(spans, term.end, key=_start)]
        if not any(taken[term.start : term.end]) and all(
            term.start <= span.start and span.end <= term.end and span.kind not in ("open", "close")
            for span in covered
        ):
            taken[term.start : term.end] = b"\1" * (term.end - term.start)
            chosen.append(term)
    return sorted([*chosen, *(span for span in spans if not taken[span.start])], key=_start)
