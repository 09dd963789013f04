"""Many token sequences in two flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from jaxmt.text.vocabulary import EOS, PAD


@dataclass(frozen=True)
class Sequences:
    tokens: np.ndarray  # every sequence's ids, end to end
    offsets: np.ndarray  # where each begins, and where the last ends

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Sequences":
        return cls.join([lists])

    @classmethod
    def join(cls, chunks: Iterable[Sequence[Sequence[int]]]) -> "Sequences":
        """Lists of ids that arrive a chunk at a time, so that few are Python objects at once."""
        tokens, lengths = [np.zeros(1, np.int32)], [np.ones(1, np.int64)]
        for lists in chunks:
            tokens.append(np.fromiter(chain.from_iterable(lists), np.int32))
            lengths.append(np.fromiter(map(len, lists), np.int64))
        # The spare first token lets `pad` read something even when every sequence is empty.
        return cls(np.concatenate(tokens), np.concatenate(lengths).cumsum())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[int]:
        return self.tokens[self.offsets[index] : self.offsets[index + 1]].tolist()

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each sequence's length as a model sees it, with its end-of-sentence id."""
        return np.diff(self.offsets) + 1

    def counts(self, vocabulary_size: int) -> np.ndarray:
        """How often a model meets each id."""
        counts = np.bincount(self.tokens[self.offsets[0] :], minlength=vocabulary_size)
        counts[EOS] = len(self)
        return counts

    def pad(self, indices: np.ndarray, rows: int, width: int) -> np.ndarray:
        """The chosen sequences, each ended and padded, then rows of padding alone."""
        columns, ends = np.arange(width), self.lengths[indices, None] - 1
        body = self.tokens.take(self.offsets[indices, None] + columns, mode="clip")
        padded = np.full((rows, width), PAD, np.int32)
        padded[: len(indices)] = np.where(columns < ends, body, np.where(columns == ends, EOS, PAD))
        return padded

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        np.save(folder / "tokens.npy", self.tokens)
        np.save(folder / "offsets.npy", self.offsets)

    @classmethod
    def load(cls, folder: Path) -> "Sequences":
        return cls(np.load(folder / "tokens.npy", mmap_mode="r"), np.load(folder / "offsets.npy"))


@dataclass(frozen=True)
class Pairs:
    """Sentence pairs: one target, and a source for each source pipeline."""

    sources: tuple[Sequences, ...]
    target: Sequences
    usable: np.ndarray  # the indices that training may draw

    @property
    def source_lengths(self) -> np.ndarray:
        return longest(self.sources)


def longest(sides: Iterable[Sequences]) -> np.ndarray:
    return np.max([side.lengths for side in sides], axis=0)
