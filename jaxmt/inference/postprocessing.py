"""From the ids that a search found to finished text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from jaxmt.data.sequences import Sequences
from jaxmt.inference.attention import attention_maps
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import Hypothesis, NBest
from jaxmt.search.batched import Candidate
from jaxmt.search.directions import DirectedScorer
from jaxmt.terms.segments import Segment
from jaxmt.terms.sentences import word_edge
from jaxmt.terms.spans import restore
from jaxmt.terms.tags import Wrap, attending_rows
from jaxmt.terms.terminology import Terminology
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import BOS, EOS, PLACEHOLDERS, SPECIALS, UNK

FAULTS = {
    "capped": "Cut short by the length cap",
    "lost_span": "The model left out a protected span or a term, so its place is a guess",
}

_SUBSTANCE = re.compile(rf"[\w{''.join(PLACEHOLDERS)}]")
_FINAL_MARKS = ".!?。！？"


class Translation(NamedTuple):
    candidates: NBest
    capped: bool = False  # the best candidate ran into the length cap
    lost_span: bool = False  # it left out a span or a term, which was then placed by attention
    traces: tuple[Trace, ...] = ()  # if asked for, the attention in each sentence of the best

    @property
    def warnings(self) -> list[str]:
        return [f"{message}." for fault, message in FAULTS.items() if getattr(self, fault)]


def untranslated(segment: Segment) -> Translation:
    return Translation([Hypothesis(restore(segment.text, segment.spans), 0.0)])


@dataclass
class _Output:
    index: int  # of its segment
    found: Candidate
    lost: list[str]  # the placeholders that it lacks
    attention: np.ndarray = field(init=False)
    member_weights: np.ndarray | None = None
    replacements: dict[int, str] = field(default_factory=dict)  # of its unknown words, by place

    @property
    def ids(self) -> list[int]:
        return self.found.ids


@dataclass(frozen=True)
class Postprocessor:
    way: DirectedScorer
    source: Pipeline
    target: Pipeline
    segments: Sequence[Segment]
    encoded: tuple[Sequences, ...]  # the segments, by each source pipeline
    found: Sequence[list[Candidate]]

    def finished(self, n: int, replacer: Terminology | None, traced: bool) -> Iterator[Translation]:
        """Each segment's n best. With a `replacer`, none holds an unknown word."""
        chosen = [self._placing_most(index)[:n] for index in range(len(self.segments))]
        self._look(
            [
                draft
                for segment, drafts in zip(self.segments, chosen, strict=True)
                for rank, draft in enumerate(drafts)
                if draft.lost
                or segment.wraps
                or (replacer and UNK in draft.ids)
                or (traced and not rank)
            ]
        )
        if replacer:
            self._replace_unknown([d for each in chosen for d in each if UNK in d.ids], replacer)
        for segment, drafts in zip(self.segments, chosen, strict=True):
            if not drafts:
                yield untranslated(segment)
                continue
            scored = [Hypothesis(self._text(draft), draft.found.score) for draft in drafts]
            traces = (self._trace(drafts[0]),) if traced else ()
            yield Translation(scored, drafts[0].found.capped, bool(drafts[0].lost), traces)

    def _placing_most(self, index: int) -> list[_Output]:
        """The candidates that leave out the fewest of a segment's spans."""
        text, spans, _ = self.segments[index]
        marks = [mark for mark in PLACEHOLDERS[: len(spans)] if mark in text]
        wanted = list(zip(marks, self.target.vocabulary.ids(marks), strict=True))
        drafts = [
            _Output(index, one, [mark for mark, token in wanted if token not in one.ids])
            for one in self.found[index]
        ]
        fewest = min((len(draft.lost) for draft in drafts), default=0)
        return [draft for draft in drafts if len(draft.lost) == fewest]

    def _look(self, drafts: list[_Output]) -> None:
        sources = [[side[draft.index] for draft in drafts] for side in self.encoded]
        maps = attention_maps(self.way, sources, [draft.ids for draft in drafts])
        for draft, (attention, member_weights) in zip(drafts, maps, strict=True):
            draft.attention, draft.member_weights = attention, member_weights

    def _replace_unknown(self, drafts: list[_Output], replacer: Terminology) -> None:
        """An unknown word stands for the source word that was most attended to at its step."""
        origins = []
        for draft in drafts:
            words = self.source.tokens(self.segments[draft.index].text) or [""]
            attended = draft.attention[:, : len(words)].argmax(1)
            origins.append({at: words[attended[at]] for at, i in enumerate(draft.ids) if i == UNK})
        renderings = replacer.renderings([word for each in origins for word in each.values()])
        for draft, origin in zip(drafts, origins, strict=True):
            draft.replacements = {at: renderings[word] for at, word in origin.items()}

    def _text(self, draft: _Output) -> str:
        text, segment = self._decoded(draft, len(draft.ids)), self.segments[draft.index]
        # At one place a tag closes, then a span stands, then a tag opens.
        places = [(self._place(draft, mark, text), 1, mark) for mark in draft.lost]
        for wrap in segment.wraps:
            start, end = self._wrapped(draft, wrap, text)
            places += [(start, 2, wrap.opener), (end, 0, wrap.closer)]
        for at, _, mark in sorted(places, reverse=True):
            text = text[:at] + mark + text[at:]
        return restore(text, segment.spans) if self.target.placeholders else text

    def _decoded(self, draft: _Output, length: int) -> str:
        kept = [at for at in range(length) if draft.ids[at] != BOS]
        if not draft.replacements:
            return self.target.decode([draft.ids[at] for at in kept])
        tokens = self.target.vocabulary.tokens(draft.ids)
        return self.target.join([draft.replacements.get(at, tokens[at]) for at in kept])

    def _place(self, draft: _Output, mark: str, text: str) -> int:
        """Where in `text` the model looked most at a span that it left out."""
        column = self.encoded[0][draft.index].index(*self.source.vocabulary.ids([mark]))
        row = int(draft.attention[:-1, column].argmax())
        return word_edge(text, len(self._decoded(draft, row + 1)), end=False) if column else 0

    def _wrapped(self, draft: _Output, wrap: Wrap, text: str) -> tuple[int, int]:
        """The stretch of `text` that the model wrote while it looked at the wrapped words."""
        source = self.segments[draft.index].text
        before, after = source[: wrap.start], source[wrap.end :]
        if not _SUBSTANCE.search(before + after):
            return 0, len(text.rstrip(_FINAL_MARKS) if after.strip() else text)
        read = self.encoded[0][draft.index]
        head, through = self.source.encode([before, source[: wrap.end]])
        first, last = (Prefix.similarity(read, ids) for ids in (head, through))
        mass = draft.attention[:-1, first : last + (last < len(through))].sum(1)
        worded = [bool(_SUBSTANCE.search(token)) for token in self.target.texts(draft.ids)]
        start, end = (len(self._decoded(draft, row + 1)) for row in attending_rows(mass * worded))
        return word_edge(text, start, end=False), word_edge(text, end, end=True)

    def _trace(self, draft: _Output) -> Trace:
        text, spans, _ = self.segments[draft.index]
        shown = dict(zip(PLACEHOLDERS, spans, strict=False))
        written = [
            draft.replacements.get(*each) for each in enumerate(self.target.texts(draft.ids))
        ]
        source, target = (
            [*(shown.get(token, token) for token in tokens), SPECIALS[EOS]]
            for tokens in (self.source.tokens(text), written)
        )
        return Trace(source, target, draft.attention, draft.member_weights)
