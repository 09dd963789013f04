"""Clipped n-gram matches for a whole file at once, which BLEU and chrF both rest on.

An n-gram is one integer: the rank of its first n - 1 symbols among the references' shorter
n-grams, followed by its last symbol. The line number stands for the empty prefix, so a line
matches only its own references. Nothing is hashed, and the counts are exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ALPHABET = 2**31
_LINE_END = _ALPHABET - 1
_LAST_KEY = np.iinfo(np.int64).max


class Symbols(NamedTuple):
    """Lines of words or characters as integers, laid end to end."""

    ids: np.ndarray
    lengths: np.ndarray

    def ngram_totals(self, order: int) -> np.ndarray:
        """How many n-grams each line holds: [lines, order]."""
        return np.maximum(self.lengths[:, None] - np.arange(order), 0)


class _Level(NamedTuple):
    keys: np.ndarray  # sorted
    lines: np.ndarray
    counts: np.ndarray  # [references, keys]


class NgramIndex:
    """The n-grams of each line's references, counted once for any number of systems.

    `pooled` merges the references into one that holds each n-gram as often as any of them does.
    """

    def __init__(self, references: Sequence[Symbols], order: int, *, pooled: bool) -> None:
        self._line_count = len(references[0].lengths)
        self._levels: list[_Level] = []
        ids, prefixes = map(np.concatenate, zip(*map(_with_line_ends, references), strict=True))
        sizes = [len(reference.ids) + self._line_count for reference in references]
        owners = np.repeat(np.arange(len(references)), sizes)
        ends = np.arange(len(ids))
        lines = np.arange(self._line_count)
        for _ in range(order):
            inside = ids[ends] != _LINE_END
            ends = ends[inside]
            keys = prefixes[inside] * _ALPHABET + ids[ends]
            # The last pass left these in order of prefix, which a stable sort exploits.
            by_key = keys.argsort(kind="stable")
            keys, ends = keys[by_key], ends[by_key]
            is_new = np.diff(keys, prepend=-1) > 0
            keys, prefixes = keys[is_new], is_new.cumsum() - 1
            lines = lines[keys // _ALPHABET]
            counts = np.bincount(
                owners[ends] * len(keys) + prefixes, minlength=len(references) * len(keys)
            ).reshape(len(references), len(keys))
            if pooled:
                counts = counts.max(axis=0, keepdims=True)
            self._levels.append(_Level(np.append(keys, _LAST_KEY), lines, counts))
            ends += 1

    def matches(self, hypotheses: Symbols) -> np.ndarray:
        """Matches, each n-gram at most as often as in the reference: [references, lines, order]."""
        ids, prefixes = _with_line_ends(hypotheses)
        ends = np.arange(len(ids))
        by_order = []
        for level in self._levels:
            keys = prefixes * _ALPHABET + ids[ends]
            ranks = np.searchsorted(level.keys, keys)
            found = level.keys[ranks] == keys
            # Only an n-gram that matched can grow into a longer match.
            prefixes, ends = ranks[found], ends[found] + 1
            clipped = np.minimum(np.bincount(prefixes, minlength=len(level.lines)), level.counts)
            by_order.append([np.bincount(level.lines, row, self._line_count) for row in clipped])
        return np.array(by_order, np.int64).transpose(1, 2, 0)


def _with_line_ends(symbols: Symbols) -> tuple[np.ndarray, np.ndarray]:
    """The ids with a mark after each line, and the line of every position."""
    ids = np.insert(symbols.ids.astype(np.int64), symbols.lengths.cumsum(), _LINE_END)
    return ids, np.repeat(np.arange(len(symbols.lengths)), symbols.lengths + 1)
