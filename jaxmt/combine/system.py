"""Several systems and a way to merge their lists, as one `System`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from jaxmt.errors import UserError
from jaxmt.io.files import read_lines
from jaxmt.io.writing import check_outputs, write_lines
from jaxmt.nbest import NBest, System

Outputs = Mapping[str, Sequence[NBest]]
"""Each system's candidates for every line, by the system's name."""

MAX_RANK = 20


class Merger(ABC):
    """A dataclass of weights that merges n-best lists: a `Combiner` or a `Rescorer`."""

    @abstractmethod
    def nbest(self, outputs: Outputs, n: int) -> list[NBest]: ...

    def save(self, path: Path) -> None:
        """Write JSON. A field's alias is its key in format 1."""
        saved = TypeAdapter(type(self)).dump_json(self, indent=1, by_alias=True)
        check_outputs([path], [])
        write_lines(path, [saved.decode()])

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return TypeAdapter(cls).validate_json("\n".join(read_lines(path, "utf-8")))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"].rstrip(".")])
            raise UserError(f"{path} holds no saved combination weights ({cause}).") from error


@dataclass(frozen=True)
class CombinedSystem:
    """Decodes with every member, and merges their n-best lists."""

    members: Mapping[str, System]
    merger: Merger
    depth: int = MAX_RANK  # the length of the members' lists; tune on lists as long

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]:
        outputs = {name: member.nbest(lines, self.depth) for name, member in self.members.items()}
        return self.merger.nbest(outputs, n)
