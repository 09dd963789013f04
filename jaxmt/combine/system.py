"""Several systems and a way to merge their lists, as one `System`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from jaxmt.nbest import NBest, System

Outputs = Mapping[str, Sequence[NBest]]
"""Each system's candidates for every line, by the system's name."""

MAX_RANK = 20


class Merger(Protocol):
    """A `Combiner` or a `Rescorer`."""

    def nbest(self, outputs: Outputs, n: int) -> list[NBest]: ...

    def save(self, path: Path) -> None: ...


@dataclass(frozen=True)
class CombinedSystem:
    """Decodes with every member, and merges their n-best lists."""

    members: Mapping[str, System]
    merger: Merger
    depth: int = MAX_RANK  # the length of the members' lists; tune on lists as long

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        outputs = {name: member.nbest(lines, self.depth) for name, member in self.members.items()}
        return self.merger.nbest(outputs, n)
