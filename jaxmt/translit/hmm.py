"""The paper's alternative aligner: IBM model 1 and then an HMM, as GIZA++, free to reorder.

Characters emit letters directly, with no phonemes between. The links are then grouped into the
smallest units that keep their order.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from jaxmt.combine.align import hmm
from jaxmt.combine.align.hmm import forward_backward, viterbi
from jaxmt.combine.align.links import UNLINKED
from jaxmt.io.cache import cached_njit
from jaxmt.text.names import Pair
from jaxmt.translit.pivot import Alignment
from jaxmt.translit.strings import code_points, offsets

# A character writes about two letters, so staying on it is as likely as moving to the next.
_JUMPS = (0.5 + np.append(np.abs(np.arange(-hmm.REACH, hmm.REACH + 1) - 0.5), hmm.REACH)) ** -2


def align_by_hmm(pairs: Sequence[Pair]) -> list[Alignment]:
    """Units of (letters, characters), for pairs in that order."""
    (letters, first_letter), (characters, first_character) = map(
        _numbered, zip(*pairs, strict=True)
    )
    sides = letters, first_letter, characters, first_character
    null = np.bincount(letters) / len(letters)
    counts = np.ones((len(null), characters.max() + 1))
    for index in range(hmm.MODEL_1_ROUNDS + hmm.HMM_ROUNDS + 1):
        lexicon = counts / counts.sum(0)
        counts = np.full_like(lexicon, 1e-6)
        links = _expect(*sides, lexicon, null, _JUMPS, index >= hmm.MODEL_1_ROUNDS, counts).tolist()
    spans = pairwise(first_letter.tolist())
    return [smallest_units(pair, links[a:b]) for pair, (a, b) in zip(pairs, spans, strict=True)]


def smallest_units(pair: Pair, links: Sequence[int]) -> Alignment:
    """Cuts wherever no link crosses. What is unlinked goes with what stands before it."""
    letters, characters = pair
    cuts, reached = [(0, 0)], UNLINKED
    for place, link in enumerate(links):
        if link > reached != UNLINKED:
            lowest = min(each for each in links[place:] if each != UNLINKED)
            if lowest > reached:
                cuts.append((place, lowest))
        reached = max(reached, link)
    cuts.append((len(letters), len(characters)))
    return [(letters[a:c], characters[b:d]) for (a, b), (c, d) in pairwise(cuts)]


def _numbered(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(code_points("".join(texts)), return_inverse=True)[1], offsets(map(len, texts))


@cached_njit(nogil=True)
def _expect(
    letters: np.ndarray,
    first_letter: np.ndarray,
    characters: np.ndarray,
    first_character: np.ndarray,
    lexicon: np.ndarray,
    null: np.ndarray,
    jumps: np.ndarray,
    ordered: bool,
    counts: np.ndarray,
) -> np.ndarray:
    """Adds the expected links to `counts`. The HMM, if `ordered`, also gives its best links."""
    links = np.zeros(len(letters), np.int64)
    for pair in range(len(first_letter) - 1):
        words = letters[first_letter[pair] : first_letter[pair + 1]]
        states = characters[first_character[pair] : first_character[pair + 1]]
        emission, expected = np.zeros((len(null), len(states))), np.zeros((len(null), len(states)))
        for word in words:
            total = 0.0
            for i, state in enumerate(states):
                emission[word, i] = lexicon[word, state]
                total += lexicon[word, state]
            if not ordered:
                for i in range(len(states)):
                    expected[word, i] += emission[word, i] / total
        if ordered:
            forward_backward(words, emission, null, jumps, expected)
            for j, link in enumerate(viterbi(words, emission, null, jumps)):
                links[first_letter[pair] + j] = link
        for word in range(len(null)):
            for i, state in enumerate(states):
                counts[word, state] += expected[word, i]
    return links
