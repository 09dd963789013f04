"""An n-gram model with interpolated, modified Kneser-Ney smoothing (Chen and Goodman 1998)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxmt.io.cache import cached_njit
from jaxmt.translit.strings import flatten

BOUNDARY = 0
"""The token before and after each sequence."""

_ROOT = 0
_FIRST_CHILD, _SUFFIX, _STATE = range(3)
_LOG_PROBABILITY, _BACK_OFF = range(2)


class NgramModel(NamedTuple):
    """A trie of n-grams: the root, every token, then each longer order, sorted.

    A state is the node of the longest suffix of the history that some token has followed.
    """

    tokens: Int[np.ndarray, "nodes"]
    links: Int[np.ndarray, "nodes+1 3"]
    weights: Float[np.ndarray, "nodes 2"]

    @property
    def start(self) -> int:
        return int(self.links[1 + BOUNDARY, _STATE])

    def log_probabilities(self, sequences: Sequence[Sequence[int]]) -> np.ndarray:
        """The log-probability of each whole sequence, its end included."""
        return _score(*self, self.start, *flatten([[*each, BOUNDARY] for each in sequences]))


def estimate(
    sequences: Sequence[Sequence[int]], vocabulary: int, order: int, smoothing: float = 1
) -> NgramModel:
    """Estimate a model of tokens from 1 to `vocabulary` - 1.

    A token that never occurs keeps some probability. `smoothing` multiplies the discounts.
    """
    text, first = flatten([[BOUNDARY, *each, BOUNDARY] for each in sequences])
    place = np.arange(len(text)) - np.repeat(first[:-1], np.diff(first))

    # By order: each n-gram's parent, last token, suffix and count, and whether it opens a sequence.
    zeros = np.zeros(vocabulary, np.int64)
    seen = np.bincount(text[place > 0], minlength=vocabulary)
    levels = [(zeros, np.arange(vocabulary), zeros, seen, zeros > 0)]
    ending, size = 1 + text, 1 + vocabulary  # the node of the n-gram that ends at each position
    for length in range(2, order + 1):
        at = np.flatnonzero(place >= length - 1)
        keys, inverse, counts = np.unique(
            ending[at - 1] * vocabulary + text[at], return_inverse=True, return_counts=True
        )
        example = np.empty(len(keys), np.int64)
        example[inverse] = at
        opens = place[example] == length - 1
        levels.append((*np.divmod(keys, vocabulary), ending[example], counts, opens))
        ending[at], size = size + inverse, size + len(keys)

    parent, token, suffix = (np.concatenate([[0], *(each[i] for each in levels)]) for i in range(3))
    predecessors = np.bincount(suffix, minlength=size)
    first_child = 1 + np.searchsorted(parent[1:], np.arange(size + 1))
    probability, back_off, state = np.full(size, 1 / vocabulary), np.ones(size), np.arange(size)
    stop = 1
    for length, (parents, _, suffixes, raw, opens) in enumerate(levels, 1):
        nodes = slice(stop, stop := stop + len(parents))
        counts = np.where(opens | (length == order), raw, predecessors[nodes])
        discounts = _discounts(counts, smoothing)[np.minimum(counts, 3)]
        totals = np.bincount(parents, counts)[parents]
        back_off[parents] = np.bincount(parents, discounts)[parents] / totals
        own = (counts - discounts) / totals
        probability[nodes] = own + back_off[parents] * probability[suffixes]
        state[nodes] = np.where(np.diff(first_child)[nodes] > 0, state[nodes], state[suffixes])

    links = np.column_stack([first_child, np.append(suffix, 0), np.append(state, 0)])
    weights = np.log(np.column_stack([probability, back_off]))
    return NgramModel(token.astype(np.int32), links.astype(np.int32), weights.astype(np.float32))


def _discounts(counts: np.ndarray, smoothing: float) -> np.ndarray:
    """The discounts for counts of 0, 1, 2 and more. None exceeds its count."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5] + 0.5
    k = np.arange(1, 4)
    estimates = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.append(0, np.clip(smoothing * estimates, 0.1 * k, k))


@cached_njit(nogil=True, inline="always")
def advance(
    tokens: np.ndarray, links: np.ndarray, weights: np.ndarray, state: int, token: int
) -> tuple[float, int]:
    """The token's log-probability in a state, and the state after it."""
    total, node = 0.0, 1 + token
    while state != _ROOT:
        low, last = int(links[state, _FIRST_CHILD]), links[state + 1, _FIRST_CHILD]
        size = last - low
        while size > 1:
            half = size >> 1
            low += half * (tokens[low + half] <= token)
            size -= half
        if tokens[low] == token:
            node = low
            break
        total += weights[state, _BACK_OFF]
        state = links[state, _SUFFIX]
    return total + weights[node, _LOG_PROBABILITY], links[node, _STATE]


@cached_njit()
def _score(
    tokens: np.ndarray,
    links: np.ndarray,
    weights: np.ndarray,
    start: int,
    text: np.ndarray,
    first: np.ndarray,
) -> np.ndarray:
    totals = np.zeros(len(first) - 1)
    for row in range(len(totals)):
        state = start
        for position in range(first[row], first[row + 1]):
            score, state = advance(tokens, links, weights, state, text[position])
            totals[row] += score
    return totals
