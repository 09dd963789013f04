"""The systems by name: how each is trained from name lists, and how it is opened again."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jaxmt.nbest import NBest
from jaxmt.translit.crf import CRFSystem, train_crf
from jaxmt.translit.jscm import train_jscm
from jaxmt.translit.lattice_system import LatticeSystem
from jaxmt.translit.lessons import Lessons
from jaxmt.translit.ncm import train_ncm


class SavedSystem(Hashable, Protocol):
    """A `System` for the folded parts of names, which a folder can hold."""

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]: ...

    def save(self, folder: Path) -> None: ...


class Kind(NamedTuple):
    label: str
    train: Callable[[Lessons, Any], SavedSystem]  # takes the config's field of the same name
    load: Callable[[Path], SavedSystem]


SYSTEMS = {
    "jscm": Kind("JSCM", train_jscm, LatticeSystem.load),
    "ncm": Kind("NCM", train_ncm, LatticeSystem.load),
    "crf": Kind("CRF", train_crf, CRFSystem.load),
}
