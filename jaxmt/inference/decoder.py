"""Our own back end: search, scores and attention maps in JAX."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, product

import jax
import numpy as np

from jaxmt.config.loading import checked
from jaxmt.config.settings import DecodeConfig, Mixing, Precision
from jaxmt.data.sequences import Sequences
from jaxmt.errors import UserError
from jaxmt.inference.backend import AttentionMap, Ids, reading_order
from jaxmt.runtime.cores import cores
from jaxmt.runtime.devices import decoding_dtype
from jaxmt.runtime.hardware import CPU, this_device
from jaxmt.search.batched import trace_lines
from jaxmt.search.candidates import Candidate
from jaxmt.search.directions import DirectedScorer, score_jointly, search_jointly
from jaxmt.search.scorers import ModelScorer, ensemble_of
from jaxmt.search.shortlist import ShortlistScorer
from jaxmt.store.model import Model, shared_pipelines
from jaxmt.text.vocabulary import EOS

_TRACED_ROWS = 8
_USUAL_LONGEST = 127  # tokens, for a model that leaves lines whole


class Decoder:
    """Beam search, forced decoding and attention maps, for one model or an ensemble.

    Models of opposite directions form an ensemble each, and rescore each other's candidates.
    """

    compiles = True

    def __init__(
        self,
        models: Sequence[Model],
        weights: Sequence[float] | None,
        mixing: Mixing,
        precision: Precision,
    ) -> None:
        self.sources, reads = shared_pipelines(models)
        self.device = jax.devices()[0].device_kind
        self.chunks_at_once = max(1, this_device().search_tokens // CPU.search_tokens)
        self._longest = models[0].source_limit or _USUAL_LONGEST
        shares, dtype = _shares(weights, len(models)), decoding_dtype(checked(Precision, precision))
        scorers = tuple(
            ModelScorer.of(model.network(dtype), model.params, own, dtype)
            for model, own in zip(models, reads, strict=True)
        )
        # An ensemble's members share the first one's list, so that they score the same tokens.
        shortlist = models[0].shortlist if all(model.shortlist for model in models) else None
        mixing = checked(Mixing, mixing)
        self._directions: list[DirectedScorer] = []
        for right_to_left in dict.fromkeys(model.right_to_left for model in models):
            alike = [at for at, model in enumerate(models) if model.right_to_left == right_to_left]
            members, share = [scorers[at] for at in alike], float(shares[alike].sum())
            mixed = partial(ensemble_of, weights=shares[alike] / share, mixing=mixing)
            direction = DirectedScorer(mixed(members), right_to_left, share)
            if shortlist:
                held = mixed([ShortlistScorer.of(member, shortlist) for member in members])
                direction = direction._replace(shortlisted=(held, shortlist))
            self._directions.append(direction)

    def search(
        self,
        sources: tuple[Sequences, ...],
        config: DecodeConfig,
        batch_size: int | None,
        n: int,
        scored: bool,
    ) -> list[list[Candidate]]:
        """Each line's n best candidates. `sources` holds the lines by each source pipeline."""
        return search_jointly(self._directions, sources, config, batch_size, n)

    def score(self, sides: Sequence[Sequences], batch_size: int | None) -> list[float]:
        """Each target's total log-probability. The targets are the last side."""
        return score_jointly(self._directions, (*sides,), batch_size)

    def attention(self, sources: Sequence[Ids], targets: Ids) -> Iterator[AttentionMap]:
        """Where the first model attends while it writes each target, in reading order."""
        direction = self._directions[0]
        for first in range(0, len(targets), _TRACED_ROWS):
            lines = range(first, min(first + _TRACED_ROWS, len(targets)))
            # Repeating a line fills the batch, so that few shapes are compiled.
            rows = np.resize(lines, _TRACED_ROWS)
            sides = [Sequences.of([side[row] for row in rows]) for side in (*sources, targets)]
            *read, written = direction.in_direction(sides)
            traced = trace_lines(direction.scorer, (*read,), written)
            for line, decoded in zip(lines, traced, strict=False):
                down, across = (
                    reading_order(side[line], direction.right_to_left)
                    for side in (targets, sources[0])
                )
                weights = decoded.member_weights
                shares = None if weights is None else np.asarray(weights)[down]
                yield np.asarray(decoded.attention, np.float32)[np.ix_(down, across)], shares

    def compile(self, config: DecodeConfig, batch_size: int) -> None:
        """Compile every shape that searches in batches of up to this size will need."""
        lengths = [2**power - 1 for power in range(4, max(4, self._longest.bit_length()) + 1)]
        counts = {min(2**power, batch_size) for power in range(batch_size.bit_length() + 1)}

        def search(length: int, count: int) -> None:
            lines = (Sequences.of([[EOS] * length] * count),) * len(self.sources)
            self.search(lines, config, batch_size, 1, True)

        def attend(length: int) -> None:
            line = [[EOS] * length]
            list(self.attention([line] * len(self.sources), line))

        with ThreadPoolExecutor(cores()) as pool:
            searches = pool.map(lambda shape: search(*shape), product(lengths, counts))
            list(chain(searches, pool.map(attend, [*lengths, 2 * lengths[-1] + 1])))


def _shares(weights: Sequence[float] | None, count: int) -> np.ndarray:
    shares = np.ones(count) if weights is None else np.asarray(weights, float)
    if shares.shape != (count,) or not (np.isfinite(shares) & (shares > 0)).all():
        raise UserError(f"Give {count} positive weights, one for each model, not {weights}.")
    return shares / shares.sum()
