"""A semi-Markov conditional random field (Sarawagi and Cohen 2004) over the aligned units.

It is not in the paper. Where the n-gram systems see what was written before a unit, this one sees
the source on both sides of it, and how the name begins and ends, so their mistakes differ.
"""

from collections import Counter
from itertools import chain

import numpy as np

from jaxmt.config.transliteration import CRFConfig
from jaxmt.io.cache import cached_njit
from jaxmt.translit import kneser_ney
from jaxmt.translit.lattice import UnitLanguageModel
from jaxmt.translit.lattice_system import LatticeSystem
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.strings import HASH_BASE, flatten
from jaxmt.translit.units import Spans, UnitTable

# A feature pairs one view of a unit with the source's symbols in some windows.
_UNIT, _TARGET, _NOTHING = range(3)
_WINDOWS = [(0, 0), (0, 1), (0, 2), (0, 3), (0, 4), (1, 0), (2, 0), (3, 0), (4, 0), (1, 1)]
TEMPLATES = np.array(
    # The view; symbols before the span, at its start, at its end, after it; the name's first, last.
    [(_UNIT, before, 0, 0, after, 0, 0) for before, after in [*_WINDOWS, (1, 2), (2, 1), (2, 2)]]
    + [(_TARGET, 0, 0, 0, 0, 0, 0), (_TARGET, 0, 0, 1, 1, 0, 0), (_TARGET, 0, 0, 1, 2, 0, 0)]
    + [(_TARGET, 1, 1, 0, 0, 0, 0), (_TARGET, 0, 2, 0, 0, 0, 0), (_TARGET, 0, 0, 2, 0, 0, 0)]
    + [(_TARGET, 0, 0, 0, 0, 0, last) for last in (1, 2, 3)]
    + [(_TARGET, 0, 0, 0, 0, 2, 0)]
    + [(_NOTHING, 0, 0, inside, after, 0, 0) for inside, after in [(1, 1), (1, 2), (2, 1), (2, 2)]]
)
_WEIGHTS_PER_UNIT = 32  # of the training text; features share the weights by hashing
_MAX_WEIGHTS = 1 << 23
_NEGLIGIBLE = 1e-3


class CRFSystem(LatticeSystem):
    """A lattice system that scores each unit in its context. `scores` holds feature weights."""

    def span_scores(self, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
        first_score = np.append(0, np.cumsum(spans.unit_count))
        scores = _scores(spans, first_score, self.table.target_ids, TEMPLATES, self.scores)
        return scores, first_score


def train_crf(training: TrainingPairs, config: CRFConfig) -> CRFSystem:
    """Train by AdaGrad on the likelihood of each name's alignment."""
    table = UnitTable.commonest(Counter(chain.from_iterable(training.alignments)))
    ids = {unit: index for index, unit in enumerate(table.units)}
    usable = [each for each in training.alignments if all(unit in ids for unit in each)]
    spans = table.spans(["".join(source for source, _ in each) for each in usable])
    units, _ = flatten([[*map(ids.__getitem__, each), 0] for each in usable])
    gold = np.full(len(spans.codes), -1)  # the unit that ends at each position
    gold[np.cumsum(np.array([len(source) for source, _ in table.units])[units]) - 1] = units

    size = min(1 << (_WEIGHTS_PER_UNIT * len(units)).bit_length(), _MAX_WEIGHTS)
    weights = np.zeros((size, 2), np.float32)  # beside each, the sum of its squared gradients
    generator = np.random.default_rng(0)
    for _ in range(config.epochs):
        order = generator.permutation(len(usable))
        _learn(order, spans, gold, table.target_ids, TEMPLATES, config.learning_rate, weights)

    boundaries = flatten([[kneser_ney.BOUNDARY]] * len(ids))
    unweighted = UnitLanguageModel(kneser_ney.estimate([[]], 1, 1), *boundaries, weight=0.0)
    return CRFSystem(table, unweighted, weights[:, 0].copy())


@cached_njit(nogil=True)
def _contexts(
    codes: np.ndarray,
    first: int,
    stop: int,
    start: int,
    end: int,
    templates: np.ndarray,
    out: np.ndarray,
) -> None:
    """A hash of what each template sees of the span `start:end`, in the name `first:stop`."""
    for t in range(len(templates)):
        key = t + 1
        for low, high in (
            (start - templates[t, 1], start + templates[t, 2]),
            (end - templates[t, 3], end + templates[t, 4]),
            (first, first + templates[t, 5]),
            (stop - 1 - templates[t, 6], stop - 1),
        ):
            for position in range(low, high):
                key = key * HASH_BASE + (codes[position] if first <= position < stop else 0)
        out[t] = (key * HASH_BASE) >> 32


@cached_njit(nogil=True, inline="always")
def _slot(context: int, view: int, unit: int, target: int, size: int) -> int:
    """A feature's index among the weights. Those of a span's units share a cache line."""
    return (context + (unit if view == _UNIT else target if view == _TARGET else 0)) & (size - 1)


@cached_njit(nogil=True)
def _scores(
    spans: Spans,
    first_score: np.ndarray,
    targets: np.ndarray,
    templates: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    scores, contexts = np.zeros(first_score[-1]), np.empty(len(templates), np.int64)
    for name in range(len(spans.first_position) - 1):
        first, stop = spans.first_position[name], spans.first_position[name + 1]
        for last in range(first, stop):
            for span in range(spans.first_span[last], spans.first_span[last + 1]):
                start = spans.start[span]
                _contexts(spans.codes, first, stop, start, last + 1, templates, contexts)
                for t in range(len(templates)):
                    for k in range(spans.unit_count[span]):
                        unit = spans.first_unit[span] + k
                        slot = _slot(
                            contexts[t], templates[t, 0], unit, targets[unit], len(weights)
                        )
                        scores[first_score[span] + k] += weights[slot]
    return scores


@cached_njit(nogil=True)
def _learn(
    order: np.ndarray,
    spans: Spans,
    gold: np.ndarray,
    targets: np.ndarray,
    templates: np.ndarray,
    rate: float,
    weights: np.ndarray,
) -> None:
    """One pass over the names: forward-backward, and a step, for each."""
    widest = spans.unit_count.max()
    for name in order:
        first, stop = spans.first_position[name], spans.first_position[name + 1]
        base = spans.first_span[first]
        count = spans.first_span[stop] - base
        contexts, potentials = (
            np.empty((count, len(templates)), np.int64),
            np.zeros((count, widest)),
        )
        forward, backward = np.zeros(stop - first + 1), np.zeros(stop - first + 1)
        forward[0] = 1
        for last in range(first, stop):
            for span in range(spans.first_span[last], spans.first_span[last + 1]):
                row, start = span - base, spans.start[span]
                _contexts(spans.codes, first, stop, start, last + 1, templates, contexts[row])
                for t in range(len(templates)):
                    for k in range(spans.unit_count[span]):
                        unit = spans.first_unit[span] + k
                        slot = _slot(
                            contexts[row, t], templates[t, 0], unit, targets[unit], len(weights)
                        )
                        potentials[row, k] += weights[slot, 0]
                for k in range(spans.unit_count[span]):
                    potentials[row, k] = np.exp(potentials[row, k])
                    forward[last + 1 - first] += forward[start - first] * potentials[row, k]
        if not 0 < forward[-1] < np.inf:
            continue
        backward[-1] = 1 / forward[-1]
        for last in range(stop - 1, first - 1, -1):
            for span in range(spans.first_span[last], spans.first_span[last + 1]):
                row, start = span - base, spans.start[span] - first
                for k in range(spans.unit_count[span]):
                    unit = spans.first_unit[span] + k
                    onward = potentials[row, k] * backward[last + 1 - first]
                    backward[start] += onward
                    gradient = (unit == gold[last]) - forward[start] * onward
                    if abs(gradient) > _NEGLIGIBLE:
                        for t in range(len(templates)):
                            slot = _slot(
                                contexts[row, t], templates[t, 0], unit, targets[unit], len(weights)
                            )
                            weights[slot, 1] += gradient * gradient
                            weights[slot, 0] += rate * gradient / np.sqrt(weights[slot, 1] + 0.5)
