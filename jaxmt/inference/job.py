"""Translating lines under one call's settings, in three stages: prepare, search and finish."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from threading import Event
from typing import NamedTuple

import numpy as np

from jaxmt.config.settings import DecodeConfig
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Sequences, longest
from jaxmt.errors import UserError
from jaxmt.inference.backend import Backend
from jaxmt.inference.postprocessing import Finished, Postprocessor
from jaxmt.inference.preprocessing import Encoded, Plan, plan_lines, plan_whole
from jaxmt.inference.translation import Translation, assemble
from jaxmt.io.files import MAX_LINE_CHARACTERS
from jaxmt.nbest import Hypothesis
from jaxmt.search.candidates import Candidate
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.layout import SourceLine
from jaxmt.terms.memory import Memory
from jaxmt.terms.segments import Segment
from jaxmt.terms.terminology import Terminology
from jaxmt.terms.words import Word
from jaxmt.text.normalize import tidy_source

_SEGMENTS_A_STEP = 128  # between looks at whether a search was cancelled
_NOT_TEXT = re.compile("[\ud800-\udfff]")


class Prepared(NamedTuple):
    """Some lines, ready for the search."""

    remembered: list[str | None]  # each line's translation in the memory
    plans: list[Plan]
    joins: list[Callable[[list[list[Word]]], str]]  # each line's parts, as its text
    segments: list[Segment]  # of all the plans
    encoded: tuple[Sequences, ...]  # the segments, by each source pipeline


@dataclass(frozen=True)
class Job:
    """A translator's text handling and back end, with the settings of one call."""

    backend: Backend
    finder: SpanFinder
    terminology: Terminology
    memory: Memory
    raw: bool
    source_limit: int | None
    max_tokens: int
    config: DecodeConfig
    n: int
    batch_size: int | None
    attention: bool
    scored: bool  # if not, a score may be NaN

    def run(
        self, lines: Sequence[str], first_line: int = 1, cancelled: Event | None = None
    ) -> list[Translation]:
        """Take one stage after another. Another thread may set `cancelled` to end the search."""
        prepared = self._prepare(lines, first_line)
        if cancelled is None:
            return self._finish(prepared, self._search(prepared.encoded))
        finished: list[Finished] = []
        for start in range(0, len(prepared.segments), _SEGMENTS_A_STEP):
            if cancelled.is_set():
                raise CancelledError
            segments = prepared.segments[start : start + _SEGMENTS_A_STEP]
            step = range(start, start + len(segments))
            encoded = tuple(Sequences.of([side[at] for at in step]) for side in prepared.encoded)
            finished += self._postprocess(segments, encoded, self._search(encoded))
        return self._assemble(prepared, iter(finished))

    def overlapped(
        self, chunks: Iterable[Sequence[str]], first_line: int = 1
    ) -> Iterator[list[Translation]]:
        """Search each chunk while a thread finishes the one before and prepares the next.

        The search releases the GIL. It stays in the caller's thread, where Ctrl-C can reach it.
        """
        unread, count = numbered(chunks, first_line), self.backend.chunks_at_once
        waiting = (
            self._prepare([line for lines, _ in group for line in lines], group[0][1])
            for group in iter(lambda: list(islice(unread, count)), [])
        )
        finished: list[Future[list[Translation]]] = []
        with ThreadPoolExecutor(1) as helper:
            coming = helper.submit(next, waiting, None)
            while not coming.exception() and (prepared := coming.result()):
                coming = helper.submit(next, waiting, None)
                found = self._search(prepared.encoded)
                finished.append(helper.submit(self._finish, prepared, found))
                if len(finished) > 1:
                    yield finished.pop(0).result()
            yield from (last.result() for last in finished)
            coming.result()  # a bad chunk is refused only once those before it are given

    def _prepare(self, lines: Sequence[str], first_line: int) -> Prepared:
        remembered = [*map(self.memory.get, lines)]
        # A blank line costs no search, and keeps the others' numbers.
        lines = ["" if known else line for line, known in zip(lines, remembered, strict=True)]
        source, *others = self.backend.sources
        joins: list[Callable[[list[list[Word]]], str]]
        if self.raw:
            plans, joins = plan_whole(lines, source), [_as_written] * len(lines)
        else:
            sources = self._source_lines(lines)
            plans, joins = plan_lines(sources, source, self.source_limit), [s.join for s in sources]

        parts = [part for plan in plans for part in plan if isinstance(part, Encoded)]
        segments = [part.segment for part in parts]
        encoded = (
            Sequences.of([part.ids for part in parts]),
            *(encode_lines(side, [segment.text for segment in segments]) for side in others),
        )
        numbers = (
            number
            for number, plan in enumerate(plans, first_line)
            for part in plan
            if isinstance(part, Encoded)
        )
        refuse_overlong(encoded, numbers, self.max_tokens)
        return Prepared(remembered, plans, joins, segments, encoded)

    def _source_lines(self, lines: Sequence[str]) -> list[SourceLine]:
        sides = self.terminology.source, self.terminology.target
        if not self.terminology.has_terms:
            return [SourceLine(line, (), self.finder, *sides) for line in lines]
        bare = replace(
            self, terminology=Terminology(*sides), memory=Memory(()), n=1, attention=False
        )

        def unaided(passages: list[str]) -> list[str]:
            return [each.candidates[0].text for each in bare.run(passages)]

        terms = self.terminology.find([*map(tidy_source, lines)], unaided)
        return [SourceLine(*each, self.finder, *sides) for each in zip(lines, terms, strict=True)]

    def _search(self, encoded: tuple[Sequences, ...]) -> list[list[Candidate]]:
        config = self.config
        searched = replace(config, print_unknown=config.print_unknown or self._replaces_unknown)
        depth = self.n if self.raw or config.samples else config.beam
        return self.backend.search(encoded, searched, self.batch_size, depth, self.scored)

    def _finish(self, prepared: Prepared, found: list[list[Candidate]]) -> list[Translation]:
        finished = self._postprocess(prepared.segments, prepared.encoded, found)
        return self._assemble(prepared, iter(finished))

    def _postprocess(
        self, segments: list[Segment], encoded: tuple[Sequences, ...], found: list[list[Candidate]]
    ) -> list[Finished]:
        postprocessor = Postprocessor(
            self.backend, self.terminology.target, segments, encoded, self.raw, self.config.samples
        )
        replacer = self.terminology if self._replaces_unknown else None
        return postprocessor.finish(found, self.n, replacer, self.attention)

    def _assemble(self, prepared: Prepared, finished: Iterator[Finished]) -> list[Translation]:
        remembered, plans, joins, *_ = prepared
        translations = []
        for known, plan, join in zip(remembered, plans, joins, strict=True):
            parts = [
                next(finished) if isinstance(part, Encoded) else Finished([(part, 0.0)])
                for part in plan
            ]
            translations.append(
                Translation([Hypothesis(known, 0.0)]) if known else assemble(parts, self.n, join)
            )
        return translations

    @property
    def _replaces_unknown(self) -> bool:
        return self.terminology.replaces_unknown(self.config, self.raw)


def numbered(
    chunks: Iterable[Sequence[str]], first_line: int = 1
) -> Iterator[tuple[Sequence[str], int]]:
    """Each chunk once it is checked, with the number of its first line."""
    for chunk in chunks:
        yield checked_lines(chunk, first_line), first_line
        first_line += len(chunk)


def checked_lines(lines: Iterable[str], first_line: int = 1) -> list[str]:
    if isinstance(lines, str):
        raise UserError("Pass a list of lines, not one string.")
    lines = list(lines)
    for number, line in enumerate(lines, first_line):
        if not isinstance(line, str):
            raise UserError(f"Line {number} is {type(line).__name__}, not str.")
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"Line {number} is over {MAX_LINE_CHARACTERS:,} characters long.")
        if _NOT_TEXT.search(line):
            raise UserError(f"Line {number} holds a lone surrogate, so its text is damaged.")
    return lines


def refuse_overlong(sides: Sequence[Sequences], numbers: Iterable[int], limit: int) -> None:
    """`numbers` are those of each sequence's line."""
    for index in np.flatnonzero(longest(sides) > limit)[:1]:
        raise UserError(f"Line {[*numbers][index]} is over the limit of {limit - 1:,} tokens.")


def _as_written(parts: list[list[Word]]) -> str:
    return "".join(word.text for words in parts for word in words)
