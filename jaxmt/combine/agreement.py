"""How likely an n-gram is to be right, given which systems wrote it.

This is a logistic regression over the dev set's n-grams, of which a thousand lines hold some
400,000. It is convex and has little variance, where a direct search for BLEU-optimal system
weights fits the dev set's noise.
"""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import numpy as np
from jaxtyping import Bool, Float
from pydantic import Field
from scipy.special import expit

from jaxmt.combine.ngrams import MAX_ORDER
from jaxmt.combine.pool import Pool, Posterior

# The centre of the ridge penalty, and the start without a dev set: equal systems, whose whole vote
# adds VOTE to the log-odds of an n-gram of each order.
VOTE = 3.6
_ORDER_BIASES = (-1.9, -2.6, -3.1, -3.5)
_OTHER_FEATURES = 8
PRIOR = (*_ORDER_BIASES, *[VOTE] * MAX_ORDER, *[0.0] * _OTHER_FEATURES)
RIDGE = 100.0
PHRASE_RIDGE = 1.0
_ENOUGH_LINES = 50  # on fewer, systems agree by chance, so their weights stay nearer to equal
_COPY_EXPONENT = 4  # two systems that share 85% of their n-grams are half the same voter


class NgramFeatures:
    """The regression's features for each event (an occurrence of an n-gram) in a pool."""

    def __init__(self, pool: Pool, posterior: Posterior) -> None:
        self.pool, self.posterior = pool, posterior
        self.shares = pool.shares(posterior)
        table = pool.table
        nodes = table.event_node
        support = table.holds.T @ self.shares
        vote = support.mean(1)
        self.systems = support.shape[1]

        # A system that strays from the rest more than it usually does is less to be trusted.
        typical = (table.holds @ vote) / table.holds.sum(1)
        typical -= pool.sum_by_line(typical * self.shares.mean(1))[pool.line]
        first_events = table.first_event[:-1]
        order = np.eye(MAX_ORDER, dtype=np.float32)[table.order[nodes] - 1]
        columns = [
            order,
            order * vote[:, None],
            np.sqrt(vote) - vote,
            vote**2 - vote,
            np.log(vote + 0.01),
            table.holds.T @ (typical * self.shares.sum(1)),
            table.fold(vote[first_events], np.minimum)[nodes],  # its weakest word's vote
            np.arange(len(nodes)) > first_events[nodes],  # a repeat
            table.spread(lambda word: not word[:1].isalnum(), np.maximum),
            table.spread(lambda word: word[:1].isupper(), np.maximum),
            support - vote[:, None],
        ]
        self.matrix = np.column_stack([column.astype(np.float32) for column in columns])

    @cached_property
    def phrases(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct n-grams' hashes, which are the same in every pool, and each event's."""
        hashes = self.pool.table.spread(
            lambda word: zlib.crc32(word.encode()),
            lambda prefix, suffix: (prefix * 6364136223846793005 + suffix + 1) % 2**53,
        )
        return np.unique(hashes, return_inverse=True)


@dataclass(frozen=True)
class Agreement:
    """The fitted regression."""

    coefficients: tuple[float, ...]
    """The shared features' weights, then each system's distance from the mean weight."""
    phrase_logits: Annotated[dict[int, float], Field(alias="phrase_odds")] = field(
        default_factory=dict
    )
    """Logits, by hash, added for the n-grams that the references favour or avoid."""

    @classmethod
    def equal(cls, systems: int) -> "Agreement":
        return cls(PRIOR + (0.0,) * systems)

    @classmethod
    def unsupervised(cls, pool: Pool) -> "Agreement":
        """Weigh the systems by their agreement with each other alone.

        Near copies share one vote, and a system far from the rest counts for less. Agreement says
        little about which of two good systems is better, so their weights stay close.
        """
        support = pool.table.holds.T @ pool.shares("ranks")
        shared = support.T @ support
        overlap = 2 * shared / np.add.outer(shared.diagonal(), shared.diagonal())  # n-gram F-score
        copying = overlap**_COPY_EXPONENT
        originality = 1 / copying.sum(1)
        judges = originality * (1 - copying) + 1e-9
        weights = originality * np.square((judges * overlap).sum(1) / judges.sum(1))
        trust = min(len(pool.texts) / _ENOUGH_LINES, 1)
        offsets = trust * VOTE * (weights / weights.sum() - 1 / len(weights))
        return cls((*PRIOR, *offsets.round(4).tolist()))

    @property
    def system_weights(self) -> Float[np.ndarray, "systems"]:
        """Each system's share of the vote in a slot."""
        offsets = np.array(self.coefficients[len(PRIOR) :])
        weights = np.maximum(VOTE / len(offsets) + offsets, 0.01)
        return weights / weights.sum()

    def probabilities(self, features: NgramFeatures) -> Float[np.ndarray, "events"]:
        logits = (features.matrix @ np.array(self.coefficients, np.float32)).astype(float)
        if self.phrase_logits:
            hashes, phrase = features.phrases
            logits += np.array([self.phrase_logits.get(key, 0.0) for key in hashes.tolist()])[
                phrase
            ]
        return expit(logits)


def fit(
    features: NgramFeatures,
    right: Float[np.ndarray, "events"],
    training: Bool[np.ndarray, "events"],
    start: Agreement | None = None,
) -> Agreement:
    """Fit the coefficients by Newton's method, and then each recurring phrase by one step."""
    matrix, right = features.matrix[training], right[training].astype(np.float32)
    prior = np.array(Agreement.equal(features.systems).coefficients)
    weights = np.array(start.coefficients) if start else prior

    def loss(weights: np.ndarray) -> float:
        logits = matrix @ weights.astype(np.float32)
        errors = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - right * logits
        return errors.sum(dtype=float) + RIDGE * np.square(weights - prior).sum() / 2

    for _ in range(30):
        p = expit(matrix @ weights.astype(np.float32))
        scaled = matrix * np.sqrt(p * (1 - p))[:, None]
        step = np.linalg.solve(
            scaled.T @ scaled + RIDGE * np.eye(len(prior)),
            matrix.T @ (p - right) + RIDGE * (weights - prior),
        )
        if np.abs(step).max() < 2e-3:
            break
        before = loss(weights)
        while loss(weights - step) > before and np.abs(step).max() > 1e-3:
            step /= 2
        weights = weights - step

    hashes, phrase = features.phrases
    seen, residual, information = (
        np.bincount(phrase[training], values, len(hashes))
        for values in (None, right - p, p - p * p)
    )
    logits = np.round(residual / (information + PHRASE_RIDGE), 2).clip(-4, 4)
    kept = (seen > 1) & (np.abs(logits) >= 0.1)
    return Agreement(
        tuple(weights.round(4).tolist()),
        dict(zip(hashes[kept].tolist(), logits[kept].tolist(), strict=True)),
    )
