"""Raw text in, finished text out, with one model or an ensemble."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain, starmap
from threading import Event
from typing import Any

import numpy as np

from jaxmt.config.loading import checked
from jaxmt.config.settings import DecodeConfig, Mixing, Precision
from jaxmt.console import notice
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Sequences, longest
from jaxmt.errors import UserError, nearest
from jaxmt.inference.backend import Models, open_backend
from jaxmt.inference.job import Job, checked_lines, numbered, refuse_overlong
from jaxmt.inference.translation import Translation, report_faults
from jaxmt.io.options import GUESS, ReadOptions
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import NBest, first_choices
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.glossary import GlossaryLike
from jaxmt.terms.memory import Memory, MemoryLike
from jaxmt.terms.names import NameModel
from jaxmt.terms.terminology import Terminology
from jaxmt.terms.training_pairs import protect_pair
from jaxmt.text.vocabulary import EOS

_CHUNK_LINES, _OPENING_LINES = 8192, 32


class Translator:
    """Translates lines with a model, keeping their numbers, names, code and layout.

    Several models form an ensemble, which takes its decoding settings from the first. `raw` turns
    all text handling off, and is the default for a model that was imported from fairseq.
    """

    def __init__(
        self,
        models: Models,
        *,
        weights: Sequence[float] | None = None,
        mixing: Mixing = "probabilities",
        precision: Precision = "auto",
        glossary: GlossaryLike | None = None,
        names: NameModel | None = None,
        replace_unknown: bool | None = None,
        raw: bool | None = None,
        keep: Iterable[str] = (),
        memory: MemoryLike | None = None,
        read_options: ReadOptions = GUESS,
    ) -> None:
        self.models = tuple(models)
        self.raw = models[0].source_limit is None if raw is None else raw
        self._max_tokens = min(model.max_tokens for model in models)
        self._decoder = open_backend(models, weights, mixing, precision)
        self._source, self._target = self._decoder.sources[0], models[0].target
        self._finder = SpanFinder.of(self.source, self.target, self._source.keep).keeping(keep)
        if self.raw and keep:
            raise UserError(
                "Patterns to keep need text handling; add --no-raw, or leave out --raw."
            )
        self._terminology = self._usable(
            Terminology.of(
                self._source, self._target, glossary, names, replace_unknown, read_options
            )
        )
        self._memory = Memory.of(memory or {}, *self._terminology.languages, read_options)

    @property
    def parameter_count(self) -> int:
        return sum(model.parameter_count for model in self.models)

    @property
    def provenance(self) -> Mapping[str, Any]:
        """The settings, data and seed that made the model."""
        each = [model.provenance for model in self.models]
        return each[0] if len(each) == 1 else {"ensemble_of": each}

    @property
    def device(self) -> str:
        """The kind of device that it searches on."""
        return self._decoder.device

    @property
    def source(self) -> str:
        """The code of the source language. An imported model may not know it."""
        return self._source.language

    @property
    def target(self) -> str:
        return self._target.language

    def translate(self, lines: Sequence[str], beam: int | None = None, **options: Any) -> list[str]:
        """The best translation of each line. The options are those of `search`."""
        return first_choices(self.nbest(lines, 1, beam=beam, scored=False, **options))

    def nbest(self, lines: Sequence[str], n: int, **options: Any) -> list[NBest]:
        """The n best translations of each line. A notice names the lines that went wrong."""
        translations = self.search(lines, n, **options)
        report_faults(translations)
        return [translation.candidates for translation in translations]

    def search(
        self,
        lines: Sequence[str],
        n: int = 1,
        *,
        batch_size: int | None = None,
        glossary: GlossaryLike | None = None,
        attention: bool = False,
        cancelled: Event | None = None,
        **settings: Any,
    ) -> list[Translation]:
        """Each line's candidates and faults. `settings` override the model's `DecodeConfig`.

        Another thread may set `cancelled` to end the search, even within a line. With
        `scored=False` an export saves time by leaving its scores NaN.
        """
        job, lines = self._job(n, batch_size, glossary, attention, **settings), checked_lines(lines)
        if cancelled or len(lines) <= _CHUNK_LINES:
            return job.run(lines, cancelled=cancelled)
        chunks = (lines[at : at + _CHUNK_LINES] for at in range(0, len(lines), _CHUNK_LINES))
        return [*chain.from_iterable(job.overlapped(chunks))]

    def stream(
        self, chunks: Iterable[Sequence[str]], n: int = 1, *, ahead: bool = True, **options: Any
    ) -> Iterator[list[Translation]]:
        """As `search`, for text that comes in chunks. Results come in order, some at a time.

        Text handling overlaps the search by reading `ahead`, which a caller must turn off if its
        next chunk waits for an answer.
        """
        job, chunks, done = self._job(n, **options), iter(chunks), 0
        if not ahead:
            yield from starmap(job.run, numbered(chunks))
            return
        if not self._decoder.compiles:  # so that a small batch costs nothing, and comes at once
            first = next(chunks, [])
            yield (opening := job.run(checked_lines(first[:_OPENING_LINES])))
            chunks, done = chain([first[_OPENING_LINES:]], chunks), len(opening)
        yield from job.overlapped(chunks, done + 1)

    def score(
        self, sources: Sequence[str], targets: Sequence[str], batch_size: int | None = None
    ) -> list[float]:
        """The total natural log-probability of each target, its end included."""
        sides = self._encode_pairs(sources, targets)
        refuse_overlong(sides, range(1, len(sources) + 1), self._max_tokens)
        return self._decoder.score(sides, _positive(batch_size))

    def loss(self, sources: Sequence[str], targets: Sequence[str]) -> float:
        """The cross-entropy of the targets, in nats a token, apart from any over-long pair."""
        sides = self._encode_pairs(sources, targets)
        fitting = np.flatnonzero(longest(sides) <= self._max_tokens).tolist()
        if not fitting:
            raise UserError(f"No pair is within the limit of {self._max_tokens - 1:,} tokens.")
        kept = [Sequences.of([side[line] for line in fitting]) for side in sides]
        return -sum(self._decoder.score(kept, None)) / int(kept[-1].lengths.sum())

    def trace(self, sources: Sequence[str], targets: Sequence[str]) -> list[Trace]:
        """The attention, and any weights of fused members, along a few given translations."""
        sides = self._encode_pairs(sources, targets)
        refuse_overlong(sides, range(1, len(sources) + 1), self._max_tokens)
        *read, written = ([side[line] for line in range(len(sources))] for side in sides)
        tokens = self._source.vocabulary.tokens, self._target.vocabulary.tokens
        return [
            Trace(tokens[0]([*read[0][line], EOS]), tokens[1]([*written[line], EOS]), *maps)
            for line, maps in enumerate(self._decoder.attention(read, written))
        ]

    def compile(self, batch_size: int, **settings: Any) -> None:
        """Compile and load all that searches in batches of up to this size will need."""
        self._decoder.compile(self.decode_config(**settings), batch_size)
        if self._terminology.names:
            self._terminology.names.model.warm_up()
        # Tags, names and a traditional 著 each load a dictionary.
        self.search(["Mr. Xavier <b>saw</b> 王伟和<b>史密斯</b>。", "他們看著我。"], **settings)

    def decode_config(self, n: int = 1, **settings: Any) -> DecodeConfig:
        """The model's decoding settings, changed by those that are not None."""
        stored = self.models[0].decode
        stored = replace(stored, shortlist=False) if self.raw else stored.guarded
        given = {key: value for key, value in settings.items() if value is not None}
        if unknown := given.keys() - asdict(stored).keys():
            key = unknown.pop()
            raise UserError(f"There is no decoding setting {key!r}; {nearest(key, asdict(stored))}")
        config = checked(DecodeConfig, asdict(stored) | {"beam": max(stored.beam, n)} | given)
        if not 0 < n <= config.beam:
            raise UserError(f"nbest must be from 1 to the beam, {config.beam}, not {n}.")
        return config

    def _usable(self, terminology: Terminology) -> Terminology:
        """Refuse terms for a raw model, unless they can at least stand in for unknown words."""
        if self.raw and terminology.has_terms:
            if not terminology.writes_words:
                raise UserError("A glossary and names need text handling; leave out --raw.")
            notice("This model runs raw, so terms serve only for unknown words; see --no-raw.")
        return terminology

    def _job(
        self,
        n: int,
        batch_size: int | None = None,
        glossary: GlossaryLike | None = None,
        attention: bool = False,
        scored: bool = True,
        **settings: Any,
    ) -> Job:
        config, terminology = self.decode_config(n, **settings), self._terminology
        if glossary is not None:
            terminology = self._usable(terminology.with_glossary(glossary))
        return Job(
            backend=self._decoder,
            finder=self._finder,
            terminology=terminology,
            memory=self._memory,
            raw=self.raw,
            source_limit=self.models[0].source_limit,
            max_tokens=self._max_tokens,
            config=config,
            n=n,
            batch_size=_positive(batch_size),
            attention=attention,
            scored=scored,
        )

    def _encode_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> list[Sequences]:
        """A side for each source pipeline, and then the target, as training would read them."""
        sources, targets = checked_lines(sources), checked_lines(targets)
        if len(sources) != len(targets):
            raise UserError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
        if self._target.placeholders and not self.raw:
            pairs = [
                protect_pair(*pair, self._finder) for pair in zip(sources, targets, strict=True)
            ]
            sources, targets = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        read = [encode_lines(side, sources) for side in self._decoder.sources]
        return [*read, encode_lines(self._target, targets)]


def _positive(batch_size: int | None) -> int | None:
    if batch_size is not None and batch_size < 1:
        raise UserError(f"The batch size must be at least 1, not {batch_size}.")
    return batch_size
