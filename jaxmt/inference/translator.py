"""Raw text in, finished text out, with one model or an ensemble."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import chain, product
from typing import Any

import numpy as np

from jaxmt.config.loading import checked, nearest
from jaxmt.config.settings import MAX_TOKENS, DecodeConfig, Mixing, Precision
from jaxmt.console import notice
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Sequences, longest
from jaxmt.errors import UserError
from jaxmt.inference.attention import attention_maps
from jaxmt.inference.postprocessing import FAULTS, Postprocessor, Translation, untranslated
from jaxmt.io.files import MAX_LINE_CHARACTERS
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import NBest
from jaxmt.runtime.devices import cores, decoding_dtype
from jaxmt.search.directions import DirectedScorer, score_jointly, search_jointly
from jaxmt.search.scorers import ModelScorer, ensemble_of
from jaxmt.store.model import Model, shared_pipelines
from jaxmt.terms.glossary import GlossaryLike
from jaxmt.terms.names import NameModel
from jaxmt.terms.segments import Segment, rejoin, without_tags
from jaxmt.terms.spans import protect_pair
from jaxmt.terms.terminology import Terminology
from jaxmt.text.vocabulary import EOS

_USUAL_LONGEST = 127  # tokens, for a model that leaves lines whole
_NOT_TEXT = re.compile("[\ud800-\udfff]")


class Translator:
    """Several models form an ensemble, which takes its decoding settings from the first.

    Models of opposite directions form an ensemble each, and rescore each other's candidates.
    """

    def __init__(
        self,
        models: Sequence[Model],
        *,
        weights: Sequence[float] | None = None,
        mixing: Mixing = "probabilities",
        precision: Precision = "auto",
        glossary: GlossaryLike | None = None,
        names: NameModel | None = None,
        replace_unknown: bool | None = None,
    ) -> None:
        self.models = tuple(models)
        self._sources, reads = shared_pipelines(models)
        self._target = models[0].target
        self._lexicon = Terminology.of(
            self._sources[0], self._target, glossary, names, replace_unknown
        )
        shares, dtype = _shares(weights, len(models)), decoding_dtype(checked(Precision, precision))
        scorers = tuple(
            ModelScorer.of(model.network(dtype), model.params, own, dtype)
            for model, own in zip(models, reads, strict=True)
        )
        self._ways: list[DirectedScorer] = []
        for turned in dict.fromkeys(model.right_to_left for model in models):
            alike = [at for at, model in enumerate(models) if model.right_to_left == turned]
            members, share = [scorers[at] for at in alike], shares[alike].sum()
            scorer = ensemble_of(members, shares[alike] / share, checked(Mixing, mixing))
            self._ways.append(DirectedScorer(scorer, turned, float(share)))

    @property
    def parameter_count(self) -> int:
        return sum(model.parameter_count for model in self.models)

    @property
    def provenance(self) -> Mapping[str, Any]:
        """The settings, data and seed that made the model."""
        each = [model.provenance for model in self.models]
        return each[0] if len(each) == 1 else {"ensemble_of": each}

    @property
    def source(self) -> str:
        """The code of the source language. An imported model may not know it."""
        return self._sources[0].language

    @property
    def target(self) -> str:
        return self._target.language

    def translate(self, lines: Sequence[str], beam: int | None = None, **options: Any) -> list[str]:
        """The best translation of each line. The options are those of `search`."""
        return [candidates[0].text for candidates in self.nbest(lines, 1, beam=beam, **options)]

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
        **settings: Any,
    ) -> list[Translation]:
        """Each line's candidates and faults. `settings` override the model's `DecodeConfig`."""
        config = self.decode_config(n, **settings)
        lexicon = self._lexicon if glossary is None else self._lexicon.with_glossary(glossary)
        return self._search(
            _checked_lines(lines), n, config, _positive(batch_size), lexicon, attention
        )

    def score(
        self, sources: Sequence[str], targets: Sequence[str], batch_size: int | None = None
    ) -> list[float]:
        """The total natural log-probability of each target, its end included."""
        sides = self._encode_pairs(sources, targets)
        _refuse_overlong(sides, range(1, len(sources) + 1))
        return score_jointly(self._ways, (*sides,), _positive(batch_size))

    def loss(self, sources: Sequence[str], targets: Sequence[str]) -> float:
        """The cross-entropy of the targets, in nats a token, apart from any over-long pair."""
        sides = self._encode_pairs(sources, targets)
        fitting = np.flatnonzero(longest(sides) <= MAX_TOKENS).tolist()
        if not fitting:
            raise UserError(f"No pair is within the limit of {MAX_TOKENS - 1:,} tokens.")
        kept = tuple(Sequences.of([side[line] for line in fitting]) for side in sides)
        return -sum(score_jointly(self._ways, kept, None)) / int(kept[-1].lengths.sum())

    def trace(self, sources: Sequence[str], targets: Sequence[str]) -> list[Trace]:
        """The attention, and any weights of fused members, along a few given translations."""
        sides = self._encode_pairs(sources, targets)
        _refuse_overlong(sides, range(1, len(sources) + 1))
        *read, written = ([side[line] for line in range(len(sources))] for side in sides)
        tokens = self._sources[0].vocabulary.tokens, self._target.vocabulary.tokens
        return [
            Trace(tokens[0]([*read[0][line], EOS]), tokens[1]([*written[line], EOS]), *maps)
            for line, maps in enumerate(attention_maps(self._ways[0], read, written))
        ]

    def compile(self, batch_size: int, **settings: Any) -> None:
        """Compile every shape that searches in batches of up to this size will need."""
        config, size = self.decode_config(**settings), len(self._target.vocabulary)
        most_tokens = self.models[0].source_limit or _USUAL_LONGEST
        lengths = [2**power - 1 for power in range(4, max(4, most_tokens.bit_length()) + 1)]
        counts = {min(2**power, batch_size) for power in range(batch_size.bit_length() + 1)}

        def search(length: int, count: int) -> None:
            lines = (Sequences.of([[EOS] * length] * count),) * len(self._sources)
            search_jointly(self._ways, lines, size, config, batch_size, 1)

        def attend(length: int) -> None:
            line = [[EOS] * length]
            list(attention_maps(self._ways[0], [line] * len(self._sources), line))

        with ThreadPoolExecutor(cores()) as pool:
            searches = pool.map(lambda shape: search(*shape), product(lengths, counts))
            list(chain(searches, pool.map(attend, [*lengths, 2 * lengths[-1] + 1])))
        if self._lexicon.names:
            self._lexicon.names.model.warm_up()
        self.search(["Xavier 见了王伟和史密斯。"], **settings)  # loads the tokenisers

    def decode_config(self, n: int = 1, **settings: Any) -> DecodeConfig:
        """The model's decoding settings, changed by those that are not None."""
        stored = self.models[0].decode
        given = {key: value for key, value in settings.items() if value is not None}
        if unknown := given.keys() - asdict(stored).keys():
            key = unknown.pop()
            raise UserError(f"There is no decoding setting {key!r}; {nearest(key, asdict(stored))}")
        config = checked(DecodeConfig, asdict(stored) | {"beam": max(stored.beam, n)} | given)
        if not 0 < n <= config.beam:
            raise UserError(f"nbest must be from 1 to the beam, {config.beam}, not {n}.")
        return config

    def _search(
        self,
        lines: Sequence[str],
        n: int,
        config: DecodeConfig,
        batch_size: int | None,
        lexicon: Terminology,
        attention: bool = False,
    ) -> list[Translation]:
        def unaided(passages: list[str]) -> list[str]:
            bare = Terminology(self._sources[0], self._target)
            return [
                each.candidates[0].text
                for each in self._search(passages, 1, config, batch_size, bare)
            ]

        pieces = lexicon.segments(lines, self.models[0].source_limit, unaided)
        numbered = [(number, each) for number, line in enumerate(pieces, 1) for each in line]
        numbers = [number for number, segment in numbered if segment.needs_translating]
        work = [without_tags(segment) for _, segment in numbered if segment.needs_translating]
        sources = tuple(encode_lines(side, [each.text for each in work]) for side in self._sources)
        _refuse_overlong(sources, numbers)

        replacing = lexicon.replaces_unknown(config)
        searched = replace(config, print_unknown=config.print_unknown or replacing)
        keep = config.beam if any(each.spans for each in work) and not config.samples else n
        size = len(self._target.vocabulary)
        found = search_jointly(self._ways, sources, size, searched, batch_size, keep)
        drafts = Postprocessor(self._ways[0], self._sources[0], self._target, work, sources, found)
        finished = iter(drafts.finished(n, lexicon if replacing else None, attention))

        def translated(segments: list[Segment]) -> Translation:
            parts = [next(finished) if s.needs_translating else untranslated(s) for s in segments]
            candidates, capped, lost, traces = zip(*parts, strict=True)
            joined = rejoin(candidates, n, chinese=self._target.chinese)
            return Translation(joined, any(capped), any(lost), tuple(chain(*traces)))

        return list(map(translated, pieces))

    def _encode_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> list[Sequences]:
        """A side for each source pipeline, and then the target."""
        sources, targets = _checked_lines(sources), _checked_lines(targets)
        if len(sources) != len(targets):
            raise UserError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
        if self._target.placeholders:
            pairs = list(map(protect_pair, sources, targets))
            sources, targets = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        read = [encode_lines(side, sources) for side in self._sources]
        return [*read, encode_lines(self._target, targets)]


def report_faults(translations: Sequence[Translation], first_line: int = 1) -> None:
    for fault, message in FAULTS.items():
        lines = [at for at, one in enumerate(translations, first_line) if getattr(one, fault)]
        if lines:
            more = f" and {len(lines) - 20:,} more" if len(lines) > 20 else ""
            notice(f"{message}: line {', '.join(map(str, lines[:20]))}{more}.")


def _shares(weights: Sequence[float] | None, count: int) -> np.ndarray:
    shares = np.ones(count) if weights is None else np.asarray(weights, float)
    if shares.shape != (count,) or not (np.isfinite(shares) & (shares > 0)).all():
        raise UserError(f"Give {count} positive weights, one for each model, not {weights}.")
    return shares / shares.sum()


def _checked_lines(lines: Sequence[str]) -> Sequence[str]:
    if isinstance(lines, str):
        raise UserError("Pass a list of lines, not one string.")
    lines = list(lines)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise UserError(f"Line {number} is {type(line).__name__}, not str.")
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"Line {number} is over {MAX_LINE_CHARACTERS:,} characters long.")
        if _NOT_TEXT.search(line):
            raise UserError(f"Line {number} holds a lone surrogate, so its text is damaged.")
    return lines


def _positive(batch_size: int | None) -> int | None:
    if batch_size is not None and batch_size < 1:
        raise UserError(f"The batch size must be at least 1, not {batch_size}.")
    return batch_size


def _refuse_overlong(sides: Sequence[Sequences], numbers: Sequence[int]) -> None:
    for index in np.flatnonzero(longest(sides) > MAX_TOKENS)[:1]:
        raise UserError(f"Line {numbers[index]} is over the limit of {MAX_TOKENS - 1:,} tokens.")
