"""The monotone aligner: character to pinyin to phonemes, and EM between phonemes and letters.

Each phoneme writes up to MAX_LETTERS letters, or none, with probability p(letters | phoneme).
A character then takes the letters of its phonemes: S|史 MI|密 TH|斯.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxmt.io.cache import cached_njit
from jaxmt.text.names import Pair
from jaxmt.translit.phonemes import LIKE_LETTERS, phonemes
from jaxmt.translit.strings import code_points, flatten, offsets

Alignment = list[Pair]
"""A pair cut into units, in order. It is empty if the pair cannot be aligned."""

MAX_LETTERS = 4
MAX_CHARACTERS = 2  # in a unit: x is 克斯
ROUNDS = 5

_UNLIKE, _SILENT, _FLOOR = 0.05, 0.2, 1e-7


class FlatPairs(NamedTuple):
    """Pairs as phonemes and letters, flat."""

    sounds: Int[np.ndarray, "sounds"]
    first_sound: Int[np.ndarray, "pairs+1"]
    spans: Int[np.ndarray, "letters lengths"]  # ids of the 0, 1, 2... letters that end here
    first_letter: Int[np.ndarray, "pairs+1"]


class Round(NamedTuple):
    """The parameters that a round of EM began with, and each pair's likelihood under them."""

    emissions: Float[np.ndarray, "spans phonemes"]
    likelihoods: Float[np.ndarray, "pairs"]


def align_by_phonemes(pairs: Sequence[Pair]) -> list[Alignment]:
    """Units of (letters, characters), for pairs in that order."""
    ids = {sound: index for index, sound in enumerate(LIKE_LETTERS)}
    characters = "".join(han for _, han in pairs)
    sounds = {han: [ids[sound] for sound in phonemes(han)] for han in set(characters)}
    flat, first_of_character = flatten([sounds[han] for han in characters])
    first_character = offsets(len(han) for _, han in pairs)
    # A blank before each name is the position at which no letter is written yet.
    codes = code_points("".join(f" {letters}" for letters, _ in pairs))
    spans, emissions = _spans(codes)
    first_letter = offsets(len(letters) + 1 for letters, _ in pairs)
    corpus = FlatPairs(flat, first_of_character[first_character], spans, first_letter)

    for last in train(corpus, emissions):
        emissions = last.emissions
    ends = _viterbi(*corpus, emissions)[first_of_character[1:] - 1].tolist()
    # A translation or a slip: letters drawn at random explain it better than its sounds do.
    frequencies = np.bincount(spans[:, 1]) / len(codes)
    chance = np.add.reduceat(np.log(frequencies[spans[:, 1]]), first_letter[:-1])
    plausible = last.likelihoods > np.exp(chance)
    return [
        _units(pair, ends[start:stop]) if keep else []
        for pair, (start, stop), keep in zip(
            pairs, pairwise(first_character.tolist()), plausible.tolist(), strict=True
        )
    ]


def train(corpus: FlatPairs, emissions: np.ndarray) -> Iterator[Round]:
    for _ in range(ROUNDS):
        counts = np.zeros_like(emissions)
        yield Round(emissions, _expect(*corpus, emissions, counts))
        emissions = counts / (counts.sum(0) + _FLOOR) + _FLOOR


def _spans(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ids for the runs of letters, and EM's start: a phoneme favours the letters it sounds like."""
    alphabet, letters = np.unique(codes, return_inverse=True)
    like = [[chr(code) in each for each in LIKE_LETTERS.values()] for code in alphabet]
    weights = np.where(like, 1.0, _UNLIKE)
    spans = np.zeros((len(codes), MAX_LETTERS + 1), np.int64)
    tables = [np.ones((1, len(LIKE_LETTERS)))]
    shorter = np.zeros(len(codes), np.int64)
    for length in range(1, MAX_LETTERS + 1):
        # Runs that reach into the name before are never used, so they share an id.
        keys = np.roll(shorter, 1) * len(alphabet) * (codes != ord(" ")) + letters
        distinct, shorter = np.unique(keys, return_inverse=True)
        spans[:, length] = sum(map(len, tables)) + shorter
        prefix, letter = np.divmod(distinct, len(alphabet))
        tables.append(tables[-1][prefix] * weights[letter] * (1 if length == 1 else _SILENT))
    tables[0] = tables[0] * _SILENT
    return spans, np.vstack(tables)


def _units(pair: Pair, ends: list[int]) -> Alignment:
    """Cut a pair into units. A character with no letters joins the neighbour that has fewer."""
    letters, characters = pair
    units = [(letters[a:b], han) for a, b, han in zip([0, *ends], ends, characters, strict=False)]
    if len(set(ends)) == len(ends) and ends[0]:
        return units
    while silent := [index for index, (written, _) in enumerate(units) if not written]:
        neighbours = [i for i in (silent[0] - 1, silent[0] + 1) if 0 <= i < len(units)]
        first = min(silent[0], min(neighbours, key=lambda i: len(units[i][0]) or len(letters) + 1))
        (a, b), (c, d) = units[first : first + 2]
        units[first : first + 2] = [(a + c, b + d)]
    return units if all(len(han) <= MAX_CHARACTERS for _, han in units) else []


@cached_njit(nogil=True)
def _expect(
    sounds: np.ndarray,
    first_sound: np.ndarray,
    spans: np.ndarray,
    first_letter: np.ndarray,
    emissions: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Adds the expected emissions to `counts`, and returns each pair's likelihood."""
    likelihoods = np.zeros(len(first_sound) - 1)
    for pair in range(len(likelihoods)):
        sound, letter = first_sound[pair], first_letter[pair]
        rows, columns = first_sound[pair + 1] - sound, first_letter[pair + 1] - letter
        forward, backward = np.zeros((rows + 1, columns)), np.zeros((rows + 1, columns))
        forward[0, 0] = 1
        for i in range(rows):
            for j in range(min(columns, (i + 1) * MAX_LETTERS + 1)):
                total = 0.0
                for k in range(min(j, MAX_LETTERS) + 1):
                    total += forward[i, j - k] * emissions[spans[letter + j, k], sounds[sound + i]]
                forward[i + 1, j] = total
        likelihoods[pair] = forward[rows, columns - 1]
        if likelihoods[pair] < 1e-300:
            continue
        backward[rows, columns - 1] = 1 / likelihoods[pair]
        for i in range(rows - 1, -1, -1):
            for j in range(columns):
                if forward[i + 1, j] * backward[i + 1, j] > 1e-6:
                    for k in range(min(j, MAX_LETTERS) + 1):
                        span, phoneme = spans[letter + j, k], sounds[sound + i]
                        onward = emissions[span, phoneme] * backward[i + 1, j]
                        backward[i, j - k] += onward
                        counts[span, phoneme] += forward[i, j - k] * onward
    return likelihoods


@cached_njit(nogil=True)
def _viterbi(
    sounds: np.ndarray,
    first_sound: np.ndarray,
    spans: np.ndarray,
    first_letter: np.ndarray,
    emissions: np.ndarray,
) -> np.ndarray:
    """How many of its name's letters are written once each phoneme is."""
    ends = np.zeros(len(sounds), np.int64)
    for pair in range(len(first_sound) - 1):
        sound, letter = first_sound[pair], first_letter[pair]
        rows, columns = first_sound[pair + 1] - sound, first_letter[pair + 1] - letter
        best, taken = np.zeros((rows + 1, columns)), np.zeros((rows + 1, columns), np.int64)
        best[0, 0] = 1
        for i in range(rows):
            for j in range(columns):
                for k in range(min(j, MAX_LETTERS) + 1):
                    probability = (
                        best[i, j - k] * emissions[spans[letter + j, k], sounds[sound + i]]
                    )
                    if probability > best[i + 1, j]:
                        best[i + 1, j], taken[i + 1, j] = probability, k
        j = columns - 1
        for i in range(rows, 0, -1):
            ends[sound + i - 1] = j
            j -= taken[i, j]
    return ends
