"""Many token sequences in two flat arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from jaxmt.text.vocabulary import EOS, PAD

_FILES = {"tokens.i32": "<i4", "offsets.i64": "<i8"}
_COUNTED_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Sequences:
    """A ragged array of token ids, without end-of-sentence ids or padding."""

    tokens: np.ndarray  # every sequence's ids, end to end
    offsets: np.ndarray  # where each begins, and where the last ends
    backwards: bool = False  # each sequence is read from its end

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Sequences":
        return cls.join([lists])

    @classmethod
    def join(cls, chunks: Iterable[Sequence[Sequence[int]]]) -> "Sequences":
        """Pack lists of ids, a chunk at a time, so that few are Python objects at once."""
        tokens, lengths = [np.zeros(1, np.int32)], [np.ones(1, np.int64)]
        for lists in chunks:
            tokens.append(np.fromiter(chain.from_iterable(lists), np.int32))
            lengths.append(np.fromiter(map(len, lists), np.int64))
        # The spare first token lets `pad` read something even when every sequence is empty.
        return cls(np.concatenate(tokens), np.concatenate(lengths).cumsum())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[int]:
        ids = self.tokens[self.offsets[index] : self.offsets[index + 1]]
        return (ids[::-1] if self.backwards else ids).tolist()

    def lists(self) -> list[list[int]]:
        """Every sequence, in a fraction of the time that taking each would need."""
        tokens, step = self.tokens.tolist(), -1 if self.backwards else 1
        return [tokens[start:stop][::step] for start, stop in pairwise(self.offsets.tolist())]

    def in_direction(self, right_to_left: bool) -> "Sequences":
        """The sequences as a model of this direction sees them."""
        return replace(self, backwards=True) if right_to_left else self

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each sequence's length as a model sees it, with its end-of-sentence id."""
        return np.diff(self.offsets).astype(np.int32) + 1

    def counts(self, vocabulary_size: int) -> np.ndarray:
        """How often a model meets each id."""
        counts = np.zeros(vocabulary_size, np.int64)
        for at in range(self.offsets[0], len(self.tokens), _COUNTED_AT_ONCE):
            counts += np.bincount(self.tokens[at : at + _COUNTED_AT_ONCE], minlength=len(counts))
        counts[EOS] = len(self)
        return counts

    def pad(self, indices: np.ndarray, rows: int, width: int) -> np.ndarray:
        """The chosen sequences, each ended and padded, then rows of padding alone."""
        columns, ends = np.arange(width), self.lengths[indices, None] - 1
        places = ends - 1 - columns if self.backwards else columns
        body = self.tokens.take(self.offsets[indices, None] + places, mode="clip")
        padded = np.full((rows, width), PAD, np.int32)
        padded[: len(indices)] = np.where(columns < ends, body, np.where(columns == ends, EOS, PAD))
        return padded

    def pack(self, indices: np.ndarray, rows: int, width: int) -> np.ndarray:
        """As `pad`, but each row holds the sequences of a row of `indices`, bar negative ones."""
        chosen = indices[indices >= 0]
        filled = np.where(indices >= 0, self.lengths[indices], 0).sum(1, keepdims=True)
        apart = self.pad(chosen, len(chosen), width)[np.arange(width) < self.lengths[chosen, None]]
        packed = np.full((rows, width), PAD, np.int32)
        packed[: len(indices)][np.arange(width) < filled] = apart
        return packed

    @classmethod
    def load(cls, folder: Path) -> "Sequences":
        """Memory-map what `sequence_writer` wrote, so that a corpus may exceed memory."""
        tokens, offsets = (
            np.memmap(folder / name, dtype, "r").view(np.ndarray) for name, dtype in _FILES.items()
        )
        return cls(tokens, offsets)


@contextmanager
def sequence_writer(folder: Path) -> Iterator[Callable[[Sequences], None]]:
    """Yield a function that appends sequences to the files of `folder`."""
    folder.mkdir(exist_ok=True)
    with (folder / "tokens.i32").open("wb") as tokens, (folder / "offsets.i64").open("wb") as ends:

        def write(chunk: Sequences) -> None:
            start = tokens.tell() // chunk.tokens.itemsize
            tokens.write(chunk.tokens[1:].astype("<i4").tobytes())
            ends.write((chunk.offsets[1:] - 1 + start).astype("<i8").tobytes())

        empty = Sequences.of([])
        tokens.write(empty.tokens.astype("<i4").tobytes())
        ends.write(empty.offsets.astype("<i8").tobytes())
        yield write


@dataclass(frozen=True)
class Pairs:
    """Sentence pairs: one target, and a source for each source pipeline."""

    sources: tuple[Sequences, ...]
    target: Sequences
    usable: np.ndarray  # the indices that training may draw

    @property
    def source_lengths(self) -> np.ndarray:
        return longest(self.sources)

    def in_direction(self, right_to_left: bool) -> "Pairs":
        *sources, target = (
            side.in_direction(right_to_left) for side in (*self.sources, self.target)
        )
        return Pairs(tuple(sources), target, self.usable)


def longest(sides: Iterable[Sequences]) -> np.ndarray:
    return np.max([side.lengths for side in sides], axis=0)
