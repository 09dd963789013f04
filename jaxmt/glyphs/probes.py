"""How much of a character's shape its embedding holds."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

# U+4E00 to U+9FA5 are ordered by radical, and a Kangxi radical normalises to its section's first.
_SECTIONS = [ord(unicodedata.normalize("NFKC", chr(code))) for code in range(0x2F00, 0x2FD6)]
_LAST_ORDERED = 0x9FA5
_MIN_CHARACTERS = 10  # of a radical, for it to be a class
_FOLDS = 5
_RIDGE = 0.1  # of the mean variance


class Probe(NamedTuple):
    accuracy: float
    commonest: float  # the accuracy of always naming the commonest radical
    characters: int
    radicals: int


def radical_of(token: str) -> int | None:
    """The Kangxi number, from 1 to 214, if the token is one of the common Han characters."""
    if len(token) != 1 or not _SECTIONS[0] <= ord(token) <= _LAST_ORDERED:
        return None
    return int(np.searchsorted(_SECTIONS, ord(token), side="right"))


def radical_probe(tokens: Sequence[str], vectors: np.ndarray) -> Probe | None:
    """A ridge classifier from vector to radical, cross-validated over the characters.

    None if too few characters share radicals.
    """
    radicals = np.array([radical_of(token) or 0 for token in tokens])
    usable = np.flatnonzero((radicals > 0) & (np.bincount(radicals)[radicals] >= _MIN_CHARACTERS))
    classes, labels = np.unique(radicals[usable], return_inverse=True)
    if len(classes) < 2:
        return None
    x, wanted = vectors[usable].astype(float), np.eye(len(classes))[labels]
    folds, correct = np.random.default_rng(0).permutation(len(x)) % _FOLDS, 0
    for held in (folds == fold for fold in range(_FOLDS)):
        centered = x - x[~held].mean(0)
        moment = centered[~held].T @ centered[~held]
        moment += _RIDGE * moment.diagonal().mean() * np.eye(len(moment))
        kernel = linalg.solve(moment, centered[~held].T @ wanted[~held], assume_a="pos")
        guesses = (centered[held] @ kernel + wanted[~held].mean(0)).argmax(1)
        correct += int((guesses == labels[held]).sum())
    return Probe(correct / len(x), np.bincount(labels).max() / len(x), len(x), len(classes))


def neighbours(tokens: Sequence[str], vectors: np.ndarray, token: str, count: int) -> list[str]:
    """The Han characters whose vectors are nearest to the token's, by cosine about their mean."""
    han = [index for index, each in enumerate(tokens) if radical_of(each)]
    centered = vectors - vectors[han].mean(0)
    likeness = centered[han] @ centered[tokens.index(token)] / linalg.norm(centered[han], axis=1)
    nearest = (tokens[han[index]] for index in np.argsort(-likeness)[: count + 1])
    return [each for each in nearest if each != token][:count]
