"""From the ids that a search found to finished text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxmt.data.sequences import Sequences
from jaxmt.inference.attention import attention_maps
from jaxmt.inference.lexicon import Lexicon
from jaxmt.inference.segments import Segment
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import Hypothesis, NBest
from jaxmt.search.batched import Candidate
from jaxmt.search.scorers import Scorer
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.spans import PLACEHOLDERS, restore
from jaxmt.text.vocabulary import BOS, EOS, SPECIALS, UNK

FAULTS = {
    "capped": "Cut short by the length cap",
    "lost_span": "A protected span or a term found no place, and was put at the end",
}

Draft = tuple[int, Candidate]  # a segment's index, and one of its candidates


class Translation(NamedTuple):
    candidates: NBest
    capped: bool = False  # the best candidate ran into the length cap
    lost_span: bool = False  # it gave a protected span no place, so that went to the end
    traces: tuple[Trace, ...] = ()  # if asked for, the attention in each sentence of the best

    @property
    def warnings(self) -> list[str]:
        return [f"{message}." for fault, message in FAULTS.items() if getattr(self, fault)]


def untranslated(segment: Segment) -> Translation:
    return Translation([Hypothesis(restore(segment.text, segment.spans)[0].strip(), 0.0)])


@dataclass(frozen=True)
class Drafts:
    scorer: Scorer
    source: Pipeline
    target: Pipeline
    segments: Sequence[Segment]
    encoded: tuple[Sequences, ...]  # the segments, by each source pipeline
    found: Sequence[list[Candidate]]

    def finished(self, n: int, replacer: Lexicon | None, attention: bool) -> Iterator[Translation]:
        """Each segment's n best. With a `replacer`, none holds an unknown word."""
        chosen = [
            self._placing_most(*each)[:n] for each in zip(self.segments, self.found, strict=True)
        ]
        texts = iter(
            self._texts([(at, one) for at, each in enumerate(chosen) for one in each], replacer)
        )
        best = [(at, each[0]) for at, each in enumerate(chosen) if each]
        traces = self._traces(best if attention else [])
        for segment, candidates in zip(self.segments, chosen, strict=True):
            if not candidates:
                yield untranslated(segment)
                continue
            restored = [self._restored(next(texts), segment) for _ in candidates]
            scored = [
                Hypothesis(text, one.score)
                for (text, _), one in zip(restored, candidates, strict=True)
            ]
            trace = (next(traces),) if attention else ()
            yield Translation(scored, candidates[0].capped, bool(restored[0][1]), trace)

    def _placing_most(self, segment: Segment, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates that leave out the fewest of the segment's spans."""
        if not segment.spans:
            return candidates
        wanted = set(self.target.vocabulary.ids(PLACEHOLDERS[: len(segment.spans)]))
        lost = [len(wanted.difference(one.ids)) for one in candidates]
        return [one for one, count in zip(candidates, lost, strict=True) if count == min(lost)]

    def _texts(self, drafts: list[Draft], replacer: Lexicon | None) -> list[str]:
        texts = [self.target.decode([i for i in one.ids if i != BOS]) for _, one in drafts]
        if replacer is None:
            return texts
        needy = [index for index, (_, one) in enumerate(drafts) if UNK in one.ids]
        origins = list(self._unknowns_origins([drafts[index] for index in needy]))
        renderings = replacer.renderings([word for each in origins for word in each.values()])
        for index, words in zip(needy, origins, strict=True):
            ids = drafts[index][1].ids
            tokens = [
                renderings[words[at]] if at in words else token
                for at, token in enumerate(self.target.vocabulary.tokens(ids))
                if ids[at] != BOS
            ]
            texts[index] = self.target.join(tokens)
        return texts

    def _unknowns_origins(self, drafts: list[Draft]) -> Iterator[dict[int, str]]:
        """For each place of an unknown word, the source word that was most attended to there."""
        for (index, one), (attention, _) in zip(drafts, self._maps(drafts), strict=True):
            words = self.source.tokens(self.segments[index].text) or [""]
            places = [at for at, token in enumerate(one.ids) if token == UNK]
            yield {at: words[attention[at, : len(words)].argmax()] for at in places}

    def _traces(self, drafts: list[Draft]) -> Iterator[Trace]:
        for (index, one), maps in zip(drafts, self._maps(drafts), strict=True):
            text, spans = self.segments[index]
            shown = dict(zip(PLACEHOLDERS, spans, strict=False))
            read, written = (
                [*(shown.get(token, token) for token in tokens), SPECIALS[EOS]]
                for tokens in (self.source.tokens(text), self.target.texts(one.ids))
            )
            yield Trace(read, written, *maps)

    def _maps(self, drafts: list[Draft]) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        sources = [[side[index] for index, _ in drafts] for side in self.encoded]
        return attention_maps(self.scorer, sources, [one.ids for _, one in drafts])

    def _restored(self, text: str, segment: Segment) -> tuple[str, list[str]]:
        return restore(text, segment.spans) if self.target.placeholders else (text, [])
