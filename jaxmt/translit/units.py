"""A system's units, and where their sources occur in names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxmt.translit.strings import END, code_points, flatten_names, offsets, substring_hashes

Unit = tuple[str, str]
"""A piece of a source name, and what is written for it."""

MAX_TARGETS = 30
"""The units kept for one source: its commonest."""


class Spans(NamedTuple):
    """Every stretch of some names that is a unit's source, ordered by where it ends."""

    codes: Int[np.ndarray, "positions"]
    first_position: Int[np.ndarray, "names+1"]
    first_span: Int[np.ndarray, "positions+1"]  # of those whose last symbol is here
    start: Int[np.ndarray, "spans"]
    first_unit: Int[np.ndarray, "spans"]
    unit_count: Int[np.ndarray, "spans"]


class UnitTable:
    """A table of units, grouped by source. Unit 0 reads a name's END and writes nothing."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.units = units
        sources = [(source, len([*same])) for source, same in groupby(s for s, _ in units)]
        lengths = np.array([len(source) for source, _ in sources])
        self._longest = int(lengths.max())
        codes = code_points("".join(source for source, _ in sources))
        hashes = substring_hashes(codes, self._longest)[np.cumsum(lengths) - 1, lengths - 1]
        order = np.argsort(hashes)
        first = offsets(count for _, count in sources)
        self._hashes, self._first, self._counts = hashes[order], first[order], np.diff(first)[order]
        self.targets = code_points("".join(target for _, target in units))
        self.first_target = offsets(len(target) for _, target in units)

    @classmethod
    def commonest(cls, counts: Mapping[Unit, int]) -> "UnitTable":
        """Keep each source's commonest units.

        A symbol seen only inside longer sources gets a unit too, so that no name is stuck.
        """
        alone = {source for source, _ in counts}
        guesses: dict[str, Counter[str]] = {}
        for (source, target), count in counts.items():
            for place, symbol in enumerate(source):
                if symbol not in alone:
                    guesses.setdefault(symbol, Counter())[target] += count / len(source) / 2**place
        ranked = sorted(counts, key=lambda unit: (unit[0], -counts[unit], unit[1]))
        kept = [u for _, same in groupby(ranked, lambda u: u[0]) for u in [*same][:MAX_TARGETS]]
        guessed = [(symbol, each.most_common(1)[0][0]) for symbol, each in sorted(guesses.items())]
        return cls([(END, ""), *kept, *guessed])

    @cached_property
    def target_ids(self) -> Int[np.ndarray, "units"]:
        """An id for each unit's target."""
        ids: dict[str, int] = {}
        return np.array([ids.setdefault(target, len(ids)) for _, target in self.units])

    def spans(self, names: Sequence[str]) -> Spans:
        codes, first_position = flatten_names(names)
        hashes = substring_hashes(codes, self._longest)[:, ::-1]
        found = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        place = np.arange(len(codes)) - np.repeat(first_position[:-1], np.diff(first_position))
        fits = np.arange(self._longest)[::-1] <= place[:, None]
        last, column = np.nonzero(fits & (self._hashes[found] == hashes))
        source = found[last, column]
        return Spans(
            codes,
            first_position,
            np.searchsorted(last, np.arange(len(codes) + 1)),
            last + 1 - self._longest + column,
            self._first[source],
            self._counts[source],
        )
