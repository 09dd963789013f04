"""The two HMM aligners: one trained by EM as GIZA++ is, and the untrained IHMM.

A state is a backbone position. It emits a hypothesis token itself or, with probability NULL,
lets the null word emit it and stays put. Jumps beyond REACH share one weight, which makes a
step cost O(backbone * REACH) rather than O(backbone ** 2).
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxmt.combine.align.links import (
    UNLINKED,
    HypothesisGroup,
    Lexicon,
    Links,
    WordPairs,
    word_pairs,
)
from jaxmt.combine.threads import threaded_map
from jaxmt.io.cache import cached_njit

REACH = 7
NULL = 0.1
MODEL_1_ROUNDS = 3
HMM_ROUNDS = 3
_NULL_WORD = ""
_RAREST, _RAREST_NULL = 0.01, 1e-4  # the probabilities below which a lexicon keeps no entry

# He et al.'s weights for jumps of -REACH..REACH, then the weight of any longer jump.
_DISTANCES = np.append(np.abs(np.arange(-REACH, REACH + 1) - 1), REACH + 1)
JUMPS = (1.0 + _DISTANCES) ** -2

Expectation = tuple[Float[np.ndarray, "words backbone"], float]
"""A line's expected links and its log-likelihood."""


def align_ihmm(group: HypothesisGroup, _: Lexicon) -> list[Links]:
    """He et al. (2008): a token is emitted with weight exp(3 (similarity - 1))."""
    emission = np.exp(3 * (group.similarity - 1))
    return _best_links(group, emission, np.full(len(group.words), np.exp(-3.0)))


def align_hmm(group: HypothesisGroup, lexicon: Lexicon) -> list[Links]:
    """Viterbi links under a learnt lexicon. A pair that it lacks goes by similarity."""
    emission = group.look_up(lexicon) + _RAREST * np.exp(6 * (group.similarity - 1))
    frequencies = lexicon.get(_NULL_WORD, {})
    null = np.array([frequencies.get(word, _RAREST_NULL) for word in group.words])
    return _best_links(group, emission, null)


def learn_lexicon(groups: Sequence[HypothesisGroup]) -> Lexicon:
    """IBM model 1, then an HMM, trained on the hypothesis pairs of all the lines."""
    pairs = word_pairs(groups)
    [last] = deque(train(groups, pairs), maxlen=1)
    frequent = np.flatnonzero(last.null > _RAREST_NULL)
    null = {pairs.vocabulary[word]: round(float(last.null[word]), 5) for word in frequent}
    return pairs.lexicon(last.lexicon, _RAREST) | {_NULL_WORD: null}


class Round(NamedTuple):
    """The parameters that a round of EM began with, and the data's likelihood under them."""

    lexicon: Float[np.ndarray, "pairs"]
    null: Float[np.ndarray, "vocabulary"]
    log_likelihood: float


def train(groups: Sequence[HypothesisGroup], pairs: WordPairs) -> Iterator[Round]:
    """EM on p(word | backbone word): MODEL_1_ROUNDS of model 1, then HMM_ROUNDS of the HMM."""
    tables, word, given, _ = pairs
    numbers = np.concatenate([table.ravel() for table in tables])
    # The null word emits each word as often as the hypotheses use it.
    words = [word[table[:, 0]] for table in tables]
    uses = [
        np.bincount(np.concatenate(b.hypotheses), minlength=len(b.words)).astype(float)
        for b in groups
    ]
    frequency = np.bincount(np.concatenate(words), np.concatenate(uses))
    null = frequency / frequency.sum() + 1e-12
    nulls = [null[w] for w in words]

    # Both sides are one language, so EM starts from words that look alike.
    counts = [np.exp(6 * (group.similarity - 1)) for group in groups]
    for index in range(MODEL_1_ROUNDS + HMM_ROUNDS):
        totals = np.bincount(numbers, np.concatenate([c.ravel() for c in counts])) + 1e-100
        lexicon = totals / np.bincount(given, totals)[given]
        emissions = [lexicon[table] for table in tables]
        if index < MODEL_1_ROUNDS:
            expected = list(map(_expect_model_1, uses, emissions, nulls))
        else:
            expected = threaded_map(_expect_hmm, groups, emissions, nulls)
        counts = [count for count, _ in expected]
        yield Round(lexicon, null, sum(log_likelihood for _, log_likelihood in expected))


def _expect_model_1(uses: np.ndarray, emission: np.ndarray, null: np.ndarray) -> Expectation:
    joint = (1 - NULL) / emission.shape[1] * emission
    likelihood = joint.sum(1) + NULL * null
    return joint * (uses / likelihood)[:, None], uses @ np.log(likelihood)


def _expect_hmm(group: HypothesisGroup, emission: np.ndarray, null: np.ndarray) -> Expectation:
    counts = np.zeros_like(emission)
    return counts, sum(
        forward_backward(words, emission, null, JUMPS, counts) for words in group.hypotheses
    )


def _best_links(group: HypothesisGroup, emission: np.ndarray, null: np.ndarray) -> list[Links]:
    return [_one_to_one(words, emission, null, JUMPS) for words in group.hypotheses]


@cached_njit(nogil=True)
def _jump_normalisers(size: int, jumps: np.ndarray) -> np.ndarray:
    """The normaliser of each state's jump weights. State 0 stands before the backbone."""
    factors = np.empty(size + 1)
    for state in range(size + 1):
        total = size * jumps[-1]
        for to in range(max(1, state - REACH), min(size, state + REACH) + 1):
            total += jumps[to - state + REACH] - jumps[-1]
        factors[state] = (1 - NULL) / total
    return factors


@cached_njit(nogil=True, fastmath=True)
def _spread(mass: np.ndarray, near: np.ndarray, far: float, out: np.ndarray) -> None:
    """out[i] = sum over k of mass[k] * weight of the jump from k to i."""
    size, total = len(mass), 0.0
    for k in range(size):
        total += mass[k]
    for i in range(size):
        out[i] = total * far
    for offset in range(-REACH, REACH + 1):
        weight = near[REACH + offset] - far
        target, source = out[max(offset, 0) :], mass[max(-offset, 0) :]
        for i in range(size - abs(offset)):
            target[i] += weight * source[i]


@cached_njit(nogil=True, fastmath=True)
def forward_backward(
    words: np.ndarray, emission: np.ndarray, null: np.ndarray, jumps: np.ndarray, counts: np.ndarray
) -> float:
    """Adds the expected links to `counts`, and returns the hypothesis's log-likelihood."""
    size = emission.shape[1]
    normalisers = _jump_normalisers(size, jumps)
    linked, scales = np.empty((len(words), size + 1)), np.empty(len(words))
    state, mass, moved = np.empty(size + 1), np.empty(size + 1), np.empty(size + 1)
    for i in range(size + 1):
        state[i] = i == 0
    scale, log_likelihood = 1.0, 0.0
    for j, word in enumerate(words):
        for i in range(size + 1):
            state[i] *= scale
            mass[i] = state[i] * normalisers[i]
        _spread(mass, jumps[:-1], jumps[-1], moved)
        total = 0.0
        for i in range(size + 1):
            linked[j, i] = moved[i] * emission[word, i - 1] if i else 0.0
            state[i] = state[i] * NULL * null[word] + linked[j, i]
            total += state[i]
        scale = scales[j] = 1 / total
        log_likelihood += np.log(total)

    for i in range(size + 1):
        state[i] = 1.0
    mass[0], backwards = 0.0, np.empty(2 * REACH + 1)
    for k in range(len(backwards)):
        backwards[k] = jumps[2 * REACH - k]
    for j in range(len(words) - 1, -1, -1):
        word = words[j]
        for i in range(1, size + 1):
            counts[word, i - 1] += linked[j, i] * state[i] * scales[j]
            mass[i] = state[i] * emission[word, i - 1]
        _spread(mass, backwards, jumps[-1], moved)
        for i in range(size + 1):
            state[i] = (state[i] * NULL * null[word] + moved[i] * normalisers[i]) * scales[j]
    return log_likelihood


@cached_njit(nogil=True)
def viterbi(
    words: np.ndarray, emission: np.ndarray, null: np.ndarray, jumps: np.ndarray
) -> np.ndarray:
    """The best path's links, many to one."""
    size = emission.shape[1]
    normalisers = _jump_normalisers(size, jumps)
    came_from = np.empty((len(words), size + 1), np.int32)  # UNLINKED where the null word emits
    state, mass = np.empty(size + 1), np.empty(size + 1)
    for i in range(size + 1):
        state[i] = i == 0
    last = 0
    for j, word in enumerate(words):
        scale, far = 1 / state[last], 0
        for i in range(size + 1):
            mass[i] = state[i] * scale * normalisers[i]
            if mass[i] > mass[far]:
                far = i
        last = 0
        for i in range(size + 1):
            source, best = far, mass[far] * jumps[-1]
            for k in range(max(0, i - REACH), min(size, i + REACH) + 1):
                if mass[k] * jumps[i - k + REACH] > best:
                    source, best = k, mass[k] * jumps[i - k + REACH]
            best *= emission[word, i - 1] if i else 0.0
            state[i] *= scale * NULL * null[word]
            came_from[j, i] = UNLINKED
            if best > state[i]:
                state[i], came_from[j, i] = best, source
            if state[i] > state[last]:
                last = i

    links = np.empty(len(words), np.int64)
    for j in range(len(words) - 1, -1, -1):
        links[j] = UNLINKED
        if came_from[j, last] != UNLINKED:
            links[j], last = last - 1, came_from[j, last]
    return links


@cached_njit(nogil=True)
def _one_to_one(
    words: np.ndarray, emission: np.ndarray, null: np.ndarray, jumps: np.ndarray
) -> Links:
    """Viterbi links, one to one: of several tokens on one position, the likeliest keeps it."""
    links = viterbi(words, emission, null, jumps)
    holder = np.empty(emission.shape[1], np.int64)
    for i in range(len(holder)):
        holder[i] = UNLINKED
    for j in range(len(words) - 1, -1, -1):
        position = links[j]
        if position != UNLINKED:
            rival = holder[position]
            if rival == UNLINKED:
                holder[position] = j
            elif emission[words[j], position] > emission[words[rival], position]:
                links[rival], holder[position] = UNLINKED, j
            else:
                links[j] = UNLINKED
    return links
