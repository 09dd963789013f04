"""Raw text in, finished text out, with one model or an ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmt.config.loading import checked, nearest
from jaxmt.config.settings import MAX_TOKENS, DecodeConfig, Mixing, Precision
from jaxmt.console import notice
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Sequences, longest
from jaxmt.errors import UserError
from jaxmt.inference.model import Model, shared_pipelines
from jaxmt.inference.segments import Segment, rejoin, segments_of
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import Hypothesis, NBest
from jaxmt.runtime.devices import decoding_dtype
from jaxmt.search.batched import Candidate, score_lines, search_lines, trace_lines
from jaxmt.search.scorers import EnsembleScorer, ModelScorer, Scorer
from jaxmt.text.spans import protect_pair, restore
from jaxmt.text.vocabulary import BOS, EOS


class Translation(NamedTuple):
    candidates: NBest
    capped: bool = False  # the best candidate ran into the length cap
    lost_span: bool = False  # it gave a protected span no place, so that went to the end


class Translator:
    """Several models form an ensemble, which takes its decoding settings from the first."""

    def __init__(
        self,
        models: Sequence[Model],
        *,
        weights: Sequence[float] | None = None,
        mixing: Mixing = "probabilities",
        precision: Precision = "auto",
    ) -> None:
        self.models = tuple(models)
        self._sources, reads = shared_pipelines(models)
        self._target = models[0].target
        shares, dtype = _shares(weights, len(models)), decoding_dtype(checked(Precision, precision))
        scorers = tuple(
            ModelScorer(_on_device(model.params, dtype), model.network(dtype), own)
            for model, own in zip(models, reads, strict=True)
        )
        self._scorer: Scorer = scorers[0]
        if len(models) > 1:
            self._scorer = EnsembleScorer(scorers, jax.device_put(shares), checked(Mixing, mixing))

    @property
    def parameter_count(self) -> int:
        return sum(model.parameter_count for model in self.models)

    @property
    def provenance(self) -> Mapping[str, Any]:
        """The settings, data and seed that made the model."""
        each = [model.provenance for model in self.models]
        return each[0] if len(each) == 1 else {"ensemble_of": each}

    def translate(self, lines: Sequence[str], beam: int | None = None, **options: Any) -> list[str]:
        """The best translation of each line. The options are those of `search`."""
        return [candidates[0].text for candidates in self.nbest(lines, 1, beam=beam, **options)]

    def nbest(self, lines: Sequence[str], n: int, **options: Any) -> list[NBest]:
        """The n best translations of each line. A notice names the lines that went wrong."""
        translations = self.search(lines, n, **options)
        report_faults(translations)
        return [translation.candidates for translation in translations]

    def search(
        self, lines: Sequence[str], n: int = 1, *, batch_size: int | None = None, **settings: Any
    ) -> list[Translation]:
        """Each line's candidates and faults. `settings` override the model's `DecodeConfig`."""
        config = self._decode_config(n, settings)
        pieces = [
            segments_of(line, self._sources[0], self.models[0].source_limit)
            for line in _checked_lines(lines)
        ]
        work = [
            (number, segment.text)
            for number, segments in enumerate(pieces, 1)
            for segment in segments
            if segment.needs_translating
        ]
        sources = tuple(encode_lines(side, [text for _, text in work]) for side in self._sources)
        _refuse_overlong(sources, [number for number, _ in work])
        size = len(self._target.vocabulary)
        found = iter(search_lines(self._scorer, sources, size, config, _positive(batch_size), n))

        def translated(segments: list[Segment]) -> Translation:
            parts = [self._finish(s, next(found) if s.needs_translating else []) for s in segments]
            candidates, capped, lost = zip(*parts, strict=True)
            joined = rejoin(candidates, n, chinese=self._target.chinese)
            return Translation(joined, any(capped), any(lost))

        return list(map(translated, pieces))

    def score(
        self, sources: Sequence[str], targets: Sequence[str], batch_size: int | None = None
    ) -> list[float]:
        """The total natural log-probability of each target, its end included."""
        encoded, target = self._encode_pairs(sources, targets)
        return score_lines(self._scorer, encoded, target, _positive(batch_size))

    def loss(self, sources: Sequence[str], targets: Sequence[str]) -> float:
        """The cross-entropy of the targets, in nats a token."""
        encoded, target = self._encode_pairs(sources, targets)
        return -sum(score_lines(self._scorer, encoded, target, None)) / int(target.lengths.sum())

    def trace(self, sources: Sequence[str], targets: Sequence[str]) -> list[Trace]:
        """The attention, and any weights of fused members, along a few given translations."""
        encoded, target = self._encode_pairs(sources, targets)
        traces = []
        for line, decoded in enumerate(
            trace_lines(self._scorer, encoded, target) if sources else []
        ):
            read = self._sources[0].vocabulary.tokens([*encoded[0][line], EOS])
            written = self._target.vocabulary.tokens([*target[line], EOS])
            attention = np.asarray(decoded.attention)[: len(written), : len(read)]
            weights = decoded.member_weights
            shares = None if weights is None else np.asarray(weights)[: len(written)]
            traces.append(Trace(read, written, attention, shares))
        return traces

    def _decode_config(self, n: int, settings: Mapping[str, Any]) -> DecodeConfig:
        stored = self.models[0].decode
        given = {key: value for key, value in settings.items() if value is not None}
        if unknown := given.keys() - asdict(stored).keys():
            key = unknown.pop()
            raise UserError(f"There is no decoding setting {key!r}; {nearest(key, asdict(stored))}")
        config = checked(DecodeConfig, asdict(stored) | {"beam": max(stored.beam, n)} | given)
        if not 0 < n <= config.beam:
            raise UserError(f"nbest must be from 1 to the beam, {config.beam}, not {n}.")
        return config

    def _finish(self, segment: Segment, candidates: list[Candidate]) -> Translation:
        if not candidates:
            return Translation([Hypothesis(restore(segment.text, segment.spans)[0].strip(), 0.0)])
        texts = [self._target.decode([i for i in one.ids if i != BOS]) for one in candidates]
        lost: Sequence[list[str]] = [[]]
        if self._target.placeholders:
            texts, lost = map(list, zip(*(restore(t, segment.spans) for t in texts), strict=True))
        scored = [Hypothesis(text, one.score) for text, one in zip(texts, candidates, strict=True)]
        return Translation(scored, candidates[0].capped, bool(lost[0]))

    def _encode_pairs(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> tuple[tuple[Sequences, ...], Sequences]:
        if len(_checked_lines(sources)) != len(_checked_lines(targets)):
            raise UserError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
        if self._target.placeholders:
            pairs = list(map(protect_pair, sources, targets))
            sources, targets = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        encoded = tuple(encode_lines(side, sources) for side in self._sources)
        target = encode_lines(self._target, targets)
        _refuse_overlong([*encoded, target], range(1, len(sources) + 1))
        return encoded, target


def report_faults(translations: Sequence[Translation], first_line: int = 1) -> None:
    faults = {
        "capped": "Cut short by the length cap",
        "lost_span": "A protected span found no place, and was put at the end",
    }
    for fault, message in faults.items():
        lines = [at for at, one in enumerate(translations, first_line) if getattr(one, fault)]
        if lines:
            more = f" and {len(lines) - 20:,} more" if len(lines) > 20 else ""
            notice(f"{message}: line {', '.join(map(str, lines[:20]))}{more}.")


def _on_device(params: Any, dtype: np.dtype) -> Any:
    """Matrices are cast once, here, and not at every step of the search."""

    def cast(path: Any, leaf: Any) -> Any:
        return leaf if path[-1].key.startswith("bias") else leaf.astype(dtype, copy=False)

    return jax.device_put(jax.tree.map_with_path(cast, params))


def _shares(weights: Sequence[float] | None, count: int) -> np.ndarray:
    shares = np.ones(count) if weights is None else np.asarray(weights, float)
    if shares.shape != (count,) or not (np.isfinite(shares) & (shares > 0)).all():
        raise UserError(f"Give {count} positive weights, one for each model, not {weights}.")
    return (shares / shares.sum()).astype(np.float32)


def _checked_lines(lines: Sequence[str]) -> Sequence[str]:
    if isinstance(lines, str):
        raise UserError("Pass a list of lines, not one string.")
    return lines


def _positive(batch_size: int | None) -> int | None:
    if batch_size is not None and batch_size < 1:
        raise UserError(f"The batch size must be at least 1, not {batch_size}.")
    return batch_size


def _refuse_overlong(sides: Sequence[Sequences], numbers: Sequence[int]) -> None:
    for index in np.flatnonzero(longest(sides) > MAX_TOKENS)[:1]:
        raise UserError(f"Line {numbers[index]} is over the limit of {MAX_TOKENS - 1:,} tokens.")
