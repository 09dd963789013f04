"""The corpora that one training mixes, and how often it draws from each."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.text.normalize import sentence_key

Pair = tuple[str, str]

MAX_REPEATS = 200_000_000  # pairs that weights may add to an epoch


@dataclass(frozen=True)
class TrainingSet:
    """Pairs to train on, real or synthetic. They are streamed, and never held in memory."""

    name: str
    pairs: Callable[[], Iterator[Pair]]
    weight: float = 1  # how often a pair is drawn, against those of the other sets
    tagged: bool = False  # each source begins with <s>, which no text can spell

    @property
    def digest(self) -> str:
        """A hash of the text as it is read, so that how and where it is saved do not count."""
        return self._summary[0]

    @property
    def size(self) -> int:
        return self._summary[1]

    @property
    def byte_count(self) -> int:
        """The length of both sides in UTF-8."""
        return self._summary[2]

    def reversed(self) -> "TrainingSet":
        return replace(self, pairs=lambda: (pair[::-1] for pair in self.pairs()))

    def without(self, held_out: Collection[str]) -> "TrainingSet":
        """The set, less each pair with a side whose `sentence_key` is in `held_out`."""
        is_counted = False

        def pairs() -> Iterator[Pair]:
            nonlocal is_counted
            dropped = 0
            for source, target in self.pairs():
                if sentence_key(source) in held_out or sentence_key(target) in held_out:
                    dropped += 1
                else:
                    yield source, target
            if dropped and not is_counted:
                notice(f"{self.name}: dropped {dropped:,} pairs with a side in dev or test.")
            is_counted = True

        return replace(self, pairs=pairs)

    @cached_property
    def _summary(self) -> tuple[str, int, int]:
        digest, size = hashlib.sha256(b"tagged\0\0" if self.tagged else b"train\0\0"), 0
        byte_count = 0
        for source, target in self.pairs():
            digest.update(pair := f"{source}\0{target}\0\n".encode(errors="surrogatepass"))
            size, byte_count = size + 1, byte_count + len(pair) - 3
        return digest.hexdigest(), size, byte_count


def repeats(sets: Sequence[TrainingSet]) -> list[float]:
    """How often an epoch passes over each set: once over the lightest, so that none is cut."""
    lightest = min(each.weight for each in sets)
    return [each.weight / lightest for each in sets]


def weighted(usable: np.ndarray, sets: Sequence[TrainingSet]) -> np.ndarray:
    """An epoch's indices, where the sets lie end to end, and any further pairs count once.

    A repeat of 2.5 takes every pair twice, and every second pair a third time.
    """
    *parts, rest = np.split(usable, np.searchsorted(usable, np.cumsum([s.size for s in sets])))
    counts = [round(len(part) * times) for part, times in zip(parts, repeats(sets), strict=True)]
    if sum(counts) - len(usable) > MAX_REPEATS:
        raise UserError(
            f"The weights repeat over {MAX_REPEATS:,} pairs in an epoch; bring them closer."
        )
    drawn = (
        part[np.arange(count) * len(part) // max(count, 1)]
        for part, count in zip(parts, counts, strict=True)
    )
    return np.concatenate([*drawn, rest])


def describe_mixture(sets: Sequence[TrainingSet]) -> str:
    """A sentence on each set's share of an epoch."""
    draws = [each.size * times for each, times in zip(sets, repeats(sets), strict=True)]
    shares = [
        f"{count / sum(draws):.0%} {each.name} ({each.size:,} pairs x {times:.3g})"
        for each, times, count in zip(sets, repeats(sets), draws, strict=True)
    ]
    return f"An epoch is {', '.join(shares)}."
