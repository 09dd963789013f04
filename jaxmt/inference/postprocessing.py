"""From the candidates that a search found to each segment's checked and repaired translations."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from jaxmt.data.sequences import Sequences
from jaxmt.inference.backend import Backend
from jaxmt.metrics.trace import Trace
from jaxmt.search.candidates import Candidate
from jaxmt.terms.repair import Draft, may_hold_span
from jaxmt.terms.segments import Segment
from jaxmt.terms.soundness import unsoundness
from jaxmt.terms.terminology import Terminology
from jaxmt.terms.words import Word, capitalise_term
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.punctuation import full_width_punctuation
from jaxmt.text.vocabulary import BOS, EOS, PLACEHOLDERS, SPECIALS, UNK

_NO_PLACEHOLDERS = dict.fromkeys(map(ord, PLACEHOLDERS))
_NO_ATTENTION = np.zeros(0)
_LEAST_ON_WORDS = 0.3  # of a step's attention; a Transformer parks the rest on the source's end


class Finished(NamedTuple):
    """A part of a line: its candidates' words and scores, and what is known of the best."""

    candidates: list[tuple[list[Word], float]]
    faults: tuple[str, ...] = ()
    traces: tuple[Trace, ...] = ()


@dataclass(slots=True)
class _Output:
    """One candidate for the segment at `index`."""

    index: int
    found: Candidate
    draft: Draft
    faults: list[str]
    attention: np.ndarray = field(default_factory=lambda: _NO_ATTENTION)  # until it is needed
    member_weights: np.ndarray | None = None
    replacements: dict[int, str] = field(default_factory=dict)  # of unknown words, by position

    @property
    def badness(self) -> tuple[bool, int]:
        return bool(self.faults), self.draft.errors


@dataclass(frozen=True)
class Postprocessor:
    """Chooses among each segment's candidates, and repairs those that it chose."""

    decoder: Backend
    target: Pipeline
    segments: Sequence[Segment]
    encoded: tuple[Sequences, ...]  # the segments, by each source pipeline
    raw: bool  # nothing is checked
    samples: bool  # the candidates are independent samples, of which none may be passed over

    def finish(
        self, found: Sequence[list[Candidate]], n: int, replacer: Terminology | None, traced: bool
    ) -> list[Finished]:
        """Each segment's n best. With a `replacer`, none holds an unknown word."""
        finished: dict[int, Finished] = {}
        waiting: dict[int, list[_Output]] = {}  # for attention, which is taken in batches
        is_simple = n == 1 and not (traced or replacer or self.raw)
        for index, candidates in enumerate(found):
            if is_simple and candidates and (plain := self._plain(index, candidates[0])):
                finished[index] = plain
                continue
            chosen = self._choose(index, candidates, n)
            if traced or replacer or any(output.draft.needs_alignment for output in chosen):
                waiting[index] = chosen
            else:
                finished[index] = self._finished(index, chosen, traced)
        outputs = [output for each in waiting.values() for output in each]
        unknown = [output for output in outputs if replacer and UNK in output.found.ids]
        self._attend([*unknown, *(each[0] for each in waiting.values() if traced and each)])
        if replacer:
            self._replace_unknown(unknown, replacer)
        self._attend([output for output in outputs if output.draft.needs_alignment])
        finished |= {index: self._finished(index, each, traced) for index, each in waiting.items()}
        return [finished[index] for index in range(len(found))]

    @property
    def _source(self) -> Pipeline:
        return self.decoder.sources[0]

    @cached_property
    def _with_unknown_characters(self) -> set[int]:
        if self.raw or self._source.units not in ("subwords", "characters"):
            return set()
        read = self.encoded[0]
        return {*(read.offsets.searchsorted(np.flatnonzero(read.tokens == UNK), "right") - 1)}

    def _plain(self, index: int, best: Candidate) -> Finished | None:
        """A sound output with nothing to check or restore, as most are, needs no `Draft`."""
        segment = self.segments[index]
        if segment.slots or segment.wraps or best.capped or index in self._with_unknown_characters:
            return None
        text = self._decode(best.ids, {})
        if may_hold_span(text) or unsoundness(segment.text, text):
            return None
        return Finished([([Word(text)], best.score)])

    def _choose(self, index: int, candidates: list[Candidate], n: int) -> list[_Output]:
        """The first n that are sound and keep every span, or else those that come closest."""
        if len(candidates) == 1:
            return [self._checked(index, candidates[0])]
        outputs, flawless = [], 0
        for candidate in candidates:
            outputs.append(self._checked(index, candidate))
            flawless += outputs[-1].badness == (False, 0)
            if flawless == n:
                break
        if self.raw or self.samples or len(outputs) < 2:
            return outputs[:n]
        least = min(output.badness for output in outputs)
        return [output for output in outputs if output.badness == least][:n]

    def _checked(self, index: int, found: Candidate) -> _Output:
        segment, text = self.segments[index], self._decode(found.ids, {})
        fault = "capped" if found.capped else None if self.raw else unsoundness(segment.text, text)
        return _Output(index, found, self._draft(segment, text), [fault] if fault else [])

    def _draft(self, segment: Segment, text: str) -> Draft:
        if self.raw and self.target.placeholders:
            text = text.translate(_NO_PLACEHOLDERS)
        return Draft(segment, text, check=not self.raw)

    def _decode(self, ids: list[int], replacements: dict[int, str]) -> str:
        if not replacements:
            text = self.target.decode([t for t in ids if t != BOS] if BOS in ids else ids)
            widens = self.target.folds_punctuation and not self.raw
            return full_width_punctuation(text) if widens else text
        tokens = enumerate(self.target.vocabulary.tokens(ids))
        return self.target.join([replacements.get(*each) for each in tokens if ids[each[0]] != BOS])

    def _attend(self, outputs: list[_Output]) -> None:
        # Outputs of like length share a batch's shape.
        outputs = [output for output in outputs if not output.attention.size]
        outputs.sort(key=lambda one: max(len(one.found.ids), self.encoded[0].lengths[one.index]))
        sources = [[side[output.index] for output in outputs] for side in self.encoded]
        maps = self.decoder.attention(sources, [output.found.ids for output in outputs])
        for output, (attention, member_weights) in zip(outputs, maps, strict=True):
            output.attention, output.member_weights = attention, member_weights

    def _replace_unknown(self, outputs: list[_Output], replacer: Terminology) -> None:
        """Replace each unknown word by way of the source word that its step attended to most."""
        origins = []
        for output in outputs:
            words = self._source.tokens(output.draft.segment.text) or [""]
            attended, ids = output.attention[:, : len(words)].argmax(1), output.found.ids
            origins.append({at: words[attended[at]] for at, each in enumerate(ids) if each == UNK})
        renderings = replacer.renderings([word for each in origins for word in each.values()])
        for output, origin in zip(outputs, origins, strict=True):
            output.replacements = {at: renderings[word] for at, word in origin.items()}
            text = self._decode(output.found.ids, output.replacements)
            output.draft = self._draft(output.draft.segment, text)

    def _finished(self, index: int, outputs: list[_Output], traced: bool) -> Finished:
        if not outputs:  # only a model whose scores are not finite finds nothing
            return Finished([([], 0.0)], ("empty",))
        candidates = [(self._words(output), output.found.score) for output in outputs]
        faults = outputs[0].faults
        if index in self._with_unknown_characters:
            faults.append("unknown")
        return Finished(candidates, (*faults,), (self._trace(outputs[0]),) if traced else ())

    def _words(self, output: _Output) -> list[Word]:
        if output.draft.needs_alignment:
            words, faults = self._aligned_words(output)
            output.faults += faults
        else:
            words = output.draft.words()
        return words if self.target.lowercase else capitalise_term(words)

    def _aligned_words(self, output: _Output) -> tuple[list[Word], list[str]]:
        """Carry the attention between tokens over to stretches of text, and repair with it."""
        ids, text, read = output.found.ids, output.draft.segment.text, self.encoded[0][output.index]
        ends = [
            len(self._decode(ids[:stop], output.replacements)) for stop in range(1, len(ids) + 1)
        ]
        rows = output.attention[:, :-1]
        rows = rows / np.maximum(rows.sum(1, keepdims=True), _LEAST_ON_WORDS)

        def attention(start: int, end: int) -> np.ndarray:
            first = bisect_right(ends, start)
            return rows[first : max(first, bisect_left(ends, end)) + 1].mean(0)

        @cache
        def tokens_before(at: int) -> tuple[int, bool]:
            """How many whole tokens precede a position, and whether it lies inside the next."""
            [head] = self._source.encode([text[:at]])
            shared = Prefix.similarity(read, head)
            return shared, shared < len(head)

        def tokens(start: int, end: int) -> slice:
            first = tokens_before(start)[0]
            return slice(first, max(sum(tokens_before(end)), first + (start < end)))

        return output.draft.aligned_words(attention, tokens)

    def _trace(self, output: _Output) -> Trace:
        """The output's attention map, with each placeholder shown as what it stands for."""
        segment, ids = output.draft.segment, output.found.ids
        written = [output.replacements.get(*each) for each in enumerate(self.target.texts(ids))]
        source, target = (
            [*segment.revealed(tokens), SPECIALS[EOS]]
            for tokens in (self._source.tokens(segment.text), written)
        )
        return Trace(source, target, output.attention, output.member_weights)
