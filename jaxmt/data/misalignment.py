"""Finding pairs whose sides do not translate each other, from the corpus alone.

IBM Model 1 says how well each side's words explain the other's. As in Bicleaner, a classifier
learns from these scores and the lengths to tell the corpus from spoilt copies of it. How many of
the corpus's own pairs look like those copies then gives the noise rate, and so the threshold.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from jaxmt.data.sequences import Sequences
from jaxmt.text.script import HAN

MIN_PAIRS = 2000  # below which words recur too seldom to judge by
MAX_TOKENS = 60  # of a side, that are aligned

_TOKEN = re.compile(f"[{HAN}]|[^\\W{HAN}]+")
_STEM_LETTERS = 5
_FINISHED = re.compile(r"[.!?。！？…][\"'”’」』)）\s]*$")
_EM_ITERATIONS = 4
_FOLDS = 10
_PRIOR_COUNT = 1.0
_SMOOTHING = 0.3  # the share of a word's probability that owes nothing to the other side
_COST_OF_NOISE = 2  # sound pairs that are worth losing to be rid of a spoilt one
_MAX_NOISE_RATE = 0.25  # of each kind


def tokens_of(text: str) -> list[str]:
    """Han characters, and the stems of other words."""
    return [token[:_STEM_LETTERS] for token in _TOKEN.findall(text.lower())]


def find_misaligned(pairs: Sequence[tuple[str, str]]) -> dict[str, np.ndarray]:
    """A mask of the pairs that are `misaligned`, and one of those with a side `truncated`."""
    random = np.random.default_rng(0)
    sources, targets = (_Side.of([pair[at] for pair in pairs]) for at in (0, 1))
    forward, backward = _Model1(sources, targets), _Model1(targets, sources)

    def features(source: _Side, target: _Side) -> np.ndarray:
        ratio = np.log((target.lengths + 2) / (source.lengths + 2))
        lexical = [*forward.scores(source, target), *backward.scores(target, source)]
        endings = [source.finished > target.finished, source.finished < target.finished]
        columns = np.array([*lexical, ratio, np.log1p(source.lengths + target.lengths), *endings])
        products = [one * other for at, one in enumerate(columns) for other in columns[at:]]
        return np.array([*columns, *products]).T

    # A partner from the same fold is as new to the word counts as the pair itself.
    shift = _FOLDS * int(random.integers(1, len(pairs) // _FOLDS))
    partners = (np.arange(len(pairs)) + shift) % (len(pairs) - len(pairs) % _FOLDS)
    real = features(sources, targets)
    return {
        "misaligned": _resembling(real, features(sources, targets.take(partners))),
        "truncated": _resembling(real, features(sources, targets.truncated(random)))
        | _resembling(real, features(sources.truncated(random), targets)),
    }


class _Side(NamedTuple):
    ids: list[list[int]]
    finished: np.ndarray  # whether each sentence ends as sentences do

    @classmethod
    def of(cls, texts: Sequence[str]) -> "_Side":
        vocabulary: dict[str, int] = {}
        ids = [[vocabulary.setdefault(t, len(vocabulary)) for t in tokens_of(s)] for s in texts]
        return cls(ids, np.array([bool(_FINISHED.search(text)) for text in texts]))

    @property
    def lengths(self) -> np.ndarray:
        return np.array([*map(len, self.ids)])

    def take(self, indices: np.ndarray) -> "_Side":
        return _Side([self.ids[index] for index in indices], self.finished[indices])

    def truncated(self, random: np.random.Generator) -> "_Side":
        """Each sentence's beginning. Half keep their ending, as when a second sentence is lost."""
        kept = np.ceil(self.lengths * random.uniform(0.2, 0.6, len(self.ids))).astype(int)
        ids = [sentence[:count] for sentence, count in zip(self.ids, kept, strict=True)]
        return _Side(ids, self.finished & (random.random(len(ids)) < 0.5))


class _Links(NamedTuple):
    """Every source word beside every target word of its pair."""

    sources: np.ndarray  # each link's source word
    positions: np.ndarray  # each link's place in `words`
    words: np.ndarray  # the target words of all pairs, end to end
    pairs: np.ndarray  # the pair that each of `words` is in

    @classmethod
    def of(cls, source: _Side, target: _Side) -> "_Links":
        given, words = (
            Sequences.of([s[:MAX_TOKENS] for s in side.ids]) for side in (source, target)
        )
        pairs = np.repeat(np.arange(len(words)), np.diff(words.offsets))
        counts = np.diff(given.offsets)[pairs]
        positions = np.repeat(np.arange(len(pairs)), counts)
        starts = given.offsets[pairs] - (counts.cumsum() - counts)
        sources = given.tokens[np.arange(len(positions)) + starts[positions]]
        return cls(sources.astype(np.int64), positions, words.tokens[1:], pairs)

    @property
    def keys(self) -> np.ndarray:
        return self.sources << 32 | self.words[self.positions]

    @property
    def folds(self) -> np.ndarray:
        return self.pairs[self.positions] % _FOLDS


class _Model1:
    """Word translation probabilities. A pair is scored without the counts of its own fold.

    Otherwise the rare words of a misaligned pair would pass for each other's translations.
    """

    def __init__(self, source: _Side, target: _Side) -> None:
        links = _Links.of(source, target)
        self._keys, entries = np.unique(links.keys, return_inverse=True)
        self._unigram = np.bincount(links.words) / len(links.words)
        given, table = self._keys >> 32, np.ones(len(self._keys))
        for _ in range(_EM_ITERATIONS):
            totals = np.bincount(links.positions, table[entries], len(links.words))
            # The unigram stands for the null word.
            shares = table[entries] / (totals + self._unigram[links.words])[links.positions]
            counts = np.bincount(entries, shares)
            table = counts / (np.bincount(given, counts) + _PRIOR_COUNT)[given]
        self._counts = _outside_each_fold(entries, links.folds, shares)
        self._totals = _outside_each_fold(links.sources, links.folds, shares)

    def scores(self, source: _Side, target: _Side) -> list[np.ndarray]:
        """For each target, a log-likelihood ratio, and how many of its words are explained."""
        links = _Links.of(source, target)
        keys, folds = links.keys, links.folds
        entries = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        counts = self._counts[entries, folds] * (self._keys[entries] == keys)
        unigram = self._unigram.take(links.words, mode="clip")
        totals = self._totals[links.sources.clip(max=len(self._totals) - 1), folds]
        # A source word that is seldom seen predicts the unigram, and so counts for nothing.
        table = (counts + _PRIOR_COUNT * unigram[links.positions]) / (totals + _PRIOR_COUNT)
        given = np.bincount(links.positions, minlength=len(links.words)).clip(min=1)
        lift = np.bincount(links.positions, table, len(links.words)) / given / unigram
        size = np.sqrt(np.bincount(links.pairs, minlength=len(target.ids)).clip(min=1))
        by_word = np.log(_SMOOTHING + (1 - _SMOOTHING) * lift), (lift > 2) - 0.5
        return [np.bincount(links.pairs, each, len(target.ids)) / size for each in by_word]


def _outside_each_fold(items: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each item and fold, the item's weight in all other folds."""
    sums = np.bincount(items * _FOLDS + folds, weights, (items.max() + 1) * _FOLDS)
    within = sums.astype(np.float32).reshape(-1, _FOLDS)
    return (within.sum(1, keepdims=True) - within).clip(min=0)


def _resembling(real: np.ndarray, spoilt: np.ndarray) -> np.ndarray:
    """The real rows that are best taken for spoilt."""
    scores, decoys = _logistic_scores(real, spoilt, np.ones(len(real), bool))
    # Without the suspects, the classifier stops looking for what tells real noise from ours.
    bar = max(np.quantile(decoys, 0.05), np.quantile(scores, 1 - _MAX_NOISE_RATE))
    scores, decoys = _logistic_scores(real, spoilt, scores <= bar)
    ranked, decoys = np.sort(scores), np.sort(decoys)
    # Few sound pairs score as high as three quarters of the spoilt ones do.
    rate = min(np.mean(scores > np.quantile(decoys, 0.25)) / 0.75, _MAX_NOISE_RATE)
    removed = 1 - np.arange(len(ranked)) / len(ranked)
    caught = rate * (1 - np.searchsorted(decoys, ranked) / len(decoys))
    gain = _COST_OF_NOISE * caught - (removed - caught)
    return scores > ranked[gain.argmax()] if gain.max() > 0 else np.zeros(len(scores), bool)


def _logistic_scores(real: np.ndarray, spoilt: np.ndarray, trusted: np.ndarray) -> list[np.ndarray]:
    """Both sets' logits, by ridge logistic regression on the spoilt and the trusted rows."""
    rows, labels = np.concatenate([real, spoilt]), np.repeat([0, 1], [len(real), len(spoilt)])
    rows = np.column_stack([(rows - rows.mean(0)) / (rows.std(0) + 1e-9), np.ones(len(rows))])
    counted, weights = np.concatenate([trusted, np.ones(len(spoilt))]), np.zeros(rows.shape[1])
    for _ in range(6):
        p = expit(rows @ weights)
        curvature = (rows.T * (counted * p * (1 - p))) @ rows + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, rows.T @ (counted * (p - labels)) + weights)
    return np.split(rows @ weights, [len(real)])
