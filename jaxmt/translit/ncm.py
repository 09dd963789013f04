"""The noisy-channel model: a monotone log-linear phrase model, as Moses would build it.

A phrase is a run of aligned units. Its features are its probability and its lexical weight, each
in both directions, its number of target characters, and 1. A lm model over the target's
characters is the seventh feature.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from statistics import fmean

import numpy as np
from jaxtyping import Float

from jaxmt.combine.loglinear import fit_weights
from jaxmt.combine.system import MAX_RANK
from jaxmt.config.transliteration import NCMConfig
from jaxmt.translit import kneser_ney
from jaxmt.translit.lattice import UnitLanguageModel
from jaxmt.translit.lattice_system import LatticeSystem
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.pivot import Alignment
from jaxmt.translit.strings import flatten
from jaxmt.translit.units import Unit, UnitTable

START = np.array([0.5, 0.5, 0.1, 0.1, 0.5, 0.0, 0.5])
TUNING_ROUNDS = 3
TUNING_NAMES = 2000  # plenty for seven weights

_DISCOUNT = 0.8  # from each phrase's count, since most are seen once
_UNSEEN = -8.0


def train_ncm(training: TrainingPairs, config: NCMConfig) -> LatticeSystem:
    alignments = training.hmm_alignments if config.aligner == "hmm" else training.alignments
    table, features = phrase_table(alignments, config.phrase_units)
    targets = ["".join(target for _, target in alignment) for alignment in alignments]
    ids = {symbol: index for index, symbol in enumerate(sorted(set("".join(targets))), 1)}

    def encoded(texts: Sequence[str]) -> list[list[int]]:
        return [[ids[symbol] for symbol in text] for text in texts]

    model = kneser_ney.estimate(encoded(targets), len(ids) + 1, config.order)
    read = flatten([[kneser_ney.BOUNDARY], *encoded([target for _, target in table.units[1:]])])
    lm = UnitLanguageModel(model, *read)
    untuned = LatticeSystem(table, lm, np.zeros(len(features)))

    def weighted(weights: np.ndarray) -> LatticeSystem:
        # The search's pruning counts on the lm model never adding to a score.
        language_model = lm._replace(weight=max(float(weights[-1]), 0.0))
        return replace(untuned, lm=language_model, scores=features @ weights[:-1])

    dev = dict(islice(training.dev.items(), TUNING_NAMES))
    weights = _tune(weighted, features, lambda texts: model.log_probabilities(encoded(texts)), dev)
    return weighted(weights)


def phrase_table(
    alignments: Sequence[Alignment], longest: int
) -> tuple[UnitTable, Float[np.ndarray, "phrases 6"]]:
    units = Counter(chain.from_iterable(alignments))
    forward = _lexical_weights(units)
    backward = _lexical_weights({(target, source): n for (source, target), n in units.items()})
    runs = Counter(
        tuple(alignment[start:stop])
        for alignment in alignments
        for start in range(len(alignment))
        for stop in range(start + 1, min(start + longest, len(alignment)) + 1)
    )
    counts: Counter[Unit] = Counter()
    sources: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    made_of: dict[Unit, tuple[Unit, ...]] = {}  # each phrase's commonest alignment
    for run, count in runs.most_common():
        source, target = map("".join, zip(*run, strict=True))
        counts[source, target] += count
        sources[source] += count
        targets[target] += count
        made_of.setdefault((source, target), run)

    def features(source: str, target: str) -> list[float]:
        if not (run := made_of.get((source, target))):
            return [*[_UNSEEN if target else 0.0] * 4, len(target), 1]
        count = counts[source, target] - _DISCOUNT
        return [
            math.log(count / sources[source]),
            math.log(count / targets[target]),
            sum(forward[unit] for unit in run),
            sum(backward[unit[::-1]] for unit in run),
            len(target),
            1,
        ]

    table = UnitTable.commonest(counts)
    return table, np.array([features(*phrase) for phrase in table.units])


def _lexical_weights(units: Mapping[Unit, int]) -> dict[Unit, float]:
    """Log lexical weights (Koehn et al. 2003), with all the symbols of a unit linked."""
    links: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for (source, target), count in units.items():
        for given, written in product(source, target):
            links[given, written] += count
            totals[given] += count
    return {
        (source, target): sum(
            math.log(fmean(links[given, written] / totals[given] for given in source))
            for written in target
        )
        for source, target in units
    }


def _tune(
    weighted: Callable[[np.ndarray], LatticeSystem],
    features: np.ndarray,
    lm_scores: Callable[[Sequence[str]], np.ndarray],
    dev: Mapping[str, list[str]],
) -> np.ndarray:
    """Tune the weights: each round decodes dev, and fits them to the lists of all rounds so far."""
    weights, answers, found = START, list(dev.values()), []
    for _ in range(TUNING_ROUNDS):
        paths = weighted(weights).paths(list(dev), MAX_RANK)
        if not paths.texts:
            break
        first_steps = np.append(0, np.flatnonzero(paths.units == 0)[:-1] + 1)
        summed = np.add.reduceat(features[paths.units], first_steps)
        line = np.repeat(np.arange(len(dev)), np.diff(paths.first_path))
        right = [text in answers[i] for text, i in zip(paths.texts, line.tolist(), strict=True)]
        found.append(np.column_stack([line, right, summed, lm_scores(paths.texts)]))
        rows = np.unique(np.vstack(found), axis=0)
        weights = fit_weights(rows[:, 2:], rows[:, 0], rows[:, 1] > 0, START)
    return weights
