"""Many short strings as flat arrays, which compiled kernels can read."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from jaxtyping import Int

END = "\n"
"""Follows each name in a flat array."""

HASH_BASE = 6364136223846793005


def code_points(text: str) -> Int[np.ndarray, "characters"]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)


def offsets(lengths: Iterable[int]) -> Int[np.ndarray, "rows+1"]:
    """Where each row begins in a flat array, and where the last ends."""
    return np.cumsum(np.fromiter(chain([0], lengths), np.int64))


def flatten(rows: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The rows' values, and their offsets."""
    return np.fromiter(chain.from_iterable(rows), np.int64), offsets(map(len, rows))


def flatten_names(names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The code points of the names, each with its END, and their offsets."""
    return code_points(END.join([*names, ""])), offsets(len(name) + 1 for name in names)


def substring_hashes(codes: np.ndarray, longest: int) -> Int[np.ndarray, "positions longest"]:
    """At [i, k], a hash of the k + 1 symbols that end at position i."""
    hashes = np.zeros((len(codes), longest), np.int64)
    hashes[:, 0] = codes
    for k in range(1, longest):
        hashes[1:, k] = hashes[:-1, k - 1] * HASH_BASE + codes[1:]
    return hashes
