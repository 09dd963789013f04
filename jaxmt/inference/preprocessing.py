"""From a user's lines to the token ids that are searched, each sentence encoded once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxmt.terms.layout import Part, Sentence, SourceLine
from jaxmt.terms.segments import Segment
from jaxmt.terms.words import Word
from jaxmt.text.pipeline import Pipeline


class Encoded(NamedTuple):
    """A segment, and its ids by the first source pipeline."""

    segment: Segment
    ids: list[int]


Plan = list[Encoded | list[Word]]
"""A line's parts in order: what is to be translated, and words that are settled."""


def plan_whole(lines: Sequence[str], source: Pipeline) -> list[Plan]:
    """Each line as one segment, just as it is. A blank line has none."""
    pairs = zip(lines, source.encode(lines), strict=True)
    return [[Encoded(Segment(line), ids)] if line.strip() else [] for line, ids in pairs]


def plan_lines(lines: Sequence[SourceLine], source: Pipeline, limit: int | None) -> list[Plan]:
    """Each line's sentences, which are cut further where one has over `limit` tokens."""

    def planned(parts: list[tuple[SourceLine, list[Part]]]) -> Iterator[Plan]:
        texts = [p.segment.text for _, own in parts for p in own if isinstance(p, Sentence)]
        encoded = iter(source.encode(texts))
        for line, own in parts:
            plan: Plan = []
            for part in own:
                if not isinstance(part, Sentence):
                    plan.append(part)
                    continue
                ids = next(encoded)
                if limit and len(ids) > limit and (halves := line.halves(part.start, part.end)):
                    plan += next(planned([(line, halves)]))
                else:
                    plan.append(Encoded(part.segment, ids))
            yield plan

    return list(planned([(line, line.parts()) for line in lines]))
