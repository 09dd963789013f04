"""The back end of an exported model: CTranslate2, on the CPU."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from math import nan

import ctranslate2
import numpy as np

from jaxmt.config.settings import DecodeConfig
from jaxmt.data.sequences import Sequences
from jaxmt.errors import UserError
from jaxmt.inference.backend import AttentionMap, Ids, reading_order
from jaxmt.runtime.cores import cores
from jaxmt.search.candidates import Candidate, length_caps
from jaxmt.store.exported import ExportedModel, token_names
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import BOS, PAD, SPECIALS, UNK

Scored = tuple[list[int], float]

_BATCH_TOKENS = 1024  # of the sources, times the beam


class ExportedDecoder:
    """Search, forced decoding and attention maps, with a batch on each core."""

    device, compiles, chunks_at_once = "cpu", False, 1

    def __init__(self, model: ExportedModel) -> None:
        self.sources: tuple[Pipeline, ...] = model.sources
        self._model, self._step = model, -1 if model.right_to_left else 1
        self._source_names, self._names = token_names(model.sources[0]), token_names(model.target)
        self._ids = {name: index for index, name in enumerate(self._names)}
        self._prefix = [self._names[token] for token in model.decode.prefix]
        self._translator = ctranslate2.Translator(
            str(model.folder), inter_threads=cores(), intra_threads=1
        )

    def search(
        self,
        sources: tuple[Sequences, ...],
        config: DecodeConfig,
        batch_size: int | None,
        n: int,
        scored: bool,
    ) -> list[list[Candidate]]:
        if config.samples:
            raise UserError(
                "An export cannot sample by a seed; use the model that it was made from."
            )
        side, lines = sources[0], sources[0].lists()
        caps = np.minimum(length_caps(config, side.lengths), self._model.max_tokens - 1).tolist()

        def search(batch: list[int]) -> list[list[Candidate]]:
            found = self._search([lines[at] for at in batch], caps[batch[0]], config, n, scored)
            # A batch has one cap, its longest line's. A line that overran its own goes again.
            return [
                search([at])[0]
                if any(len(ids) > caps[at] for ids, _ in own)
                else [Candidate(ids, score, len(ids) == caps[at]) for ids, score in own]
                for at, own in zip(batch, found, strict=True)
            ]

        batches = list(_batches(side.lengths, _BATCH_TOKENS // config.beam, batch_size))
        with ThreadPoolExecutor(cores() + 1) as pool:  # one more converts tokens meanwhile
            searched = (pool.map if len(batches) > 1 else map)(search, batches)
            results = dict(zip(chain(*batches), chain.from_iterable(searched), strict=True))
        return [results[line] for line in range(len(side))]

    def score(self, sides: Sequence[Sequences], batch_size: int | None) -> list[float]:
        sources, targets = self._pairs(*(side.lists() for side in sides))
        limit, unit = (batch_size, "examples") if batch_size else (_BATCH_TOKENS, "tokens")
        results = self._translator.score_batch(
            sources, targets, max_batch_size=limit, batch_type=unit, max_input_length=0
        )
        return [sum(result.log_probs[len(self._prefix) :]) for result in results]

    def attention(self, sources: Sequence[Ids], targets: Ids) -> Iterator[AttentionMap]:
        if not targets:
            return
        read, written = self._pairs(sources[0], targets)
        results = self._translator.translate_batch(
            read,
            written,
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            beam_size=1,
            max_input_length=0,
            max_decoding_length=max(map(len, written)) + 1,
            min_decoding_length=0,
            return_attention=True,
            return_end_token=True,
        )
        backwards = self._model.right_to_left
        for source, target, result in zip(sources[0], targets, results, strict=True):
            rows = np.array(result.attention[0][len(self._prefix) :], np.float32)
            if not source:  # for which CTranslate2 takes no step
                rows = np.zeros((len(target) + 1, 0), np.float32)
            rows = np.c_[rows, np.maximum(1 - rows.sum(1), 0)]  # it leaves out the source's end
            order = reading_order(target, backwards), reading_order(source, backwards)
            yield rows[np.ix_(*order)], None

    def compile(self, config: DecodeConfig, batch_size: int) -> None:
        """Nothing is compiled."""

    def _search(
        self, lines: Ids, cap: int, config: DecodeConfig, n: int, scored: bool
    ) -> list[list[Scored]]:
        banned, forced = [PAD] if config.print_unknown else [PAD, BOS, UNK], len(self._prefix)
        results = self._translator.translate_batch(
            self._named(lines, self._source_names),
            [self._prefix] * len(lines) if forced else None,
            beam_size=config.beam,
            # It stops by a count of finished hypotheses, so more stand in for searching on.
            patience=1 if config.stopping in ("first", "early") else 2,
            num_hypotheses=n,
            length_penalty=config.length_penalty,
            no_repeat_ngram_size=config.no_repeat_ngram,
            suppress_sequences=[[SPECIALS[token]] for token in banned],
            max_input_length=0,
            max_decoding_length=forced + cap,
            min_decoding_length=forced + min(config.min_length, cap),
            return_scores=scored or config.beam > 1,  # greedy search needs no softmax
        )
        return [
            [
                ([*map(self._ids.__getitem__, names[forced:])][:: self._step], score)
                for names, score in zip(result.hypotheses, result.scores or [nan], strict=True)
            ]
            for result in results
        ]

    def _pairs(self, sources: Ids, targets: Ids) -> tuple[list[list[str]], list[list[str]]]:
        written = [self._prefix + names for names in self._named(targets, self._names)]
        return self._named(sources, self._source_names), written

    def _named(self, lines: Ids, names: list[str]) -> list[list[str]]:
        return [[*map(names.__getitem__, ids[:: self._step])] for ids in lines]


def _batches(lengths: np.ndarray, tokens: int, most_lines: int | None) -> Iterator[list[int]]:
    """Lines of like length, the longest first, in enough batches for every core."""
    waiting = np.argsort(-lengths, kind="stable").tolist()
    most_lines, start = min(most_lines or len(waiting), -(-len(waiting) // cores())), 0
    while start < len(waiting):
        size = min(most_lines, max(1, tokens // int(lengths[waiting[start]])))
        yield waiting[start : start + size]
        start += size
