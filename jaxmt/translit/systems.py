"""The systems by name: how each is trained from name lists, and how it is opened again."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jaxmt.nbest import NBest
from jaxmt.translit.crf import CRFSystem, train_crf
from jaxmt.translit.jscm import train_jscm
from jaxmt.translit.lattice_system import LatticeSystem
from jaxmt.translit.ncm import train_ncm
from jaxmt.translit.neural import NeuralSystem
from jaxmt.translit.pairs import TrainingPairs


class SavedSystem(Hashable, Protocol):
    """A `System` for the folded parts of names, which a folder can hold."""

    def nbest(self, lines: Sequence[str], n: int) -> list[NBest]: ...

    def save(self, folder: Path) -> None: ...


class Kind(NamedTuple):
    label: str
    load: Callable[[Path], SavedSystem]
    # Takes the config's field of the same name. Networks have none: they train in stages.
    train: Callable[[TrainingPairs, Any], SavedSystem] | None = None


SYSTEMS = {
    "jscm": Kind("JSCM", LatticeSystem.load, train_jscm),
    "ncm": Kind("NCM", LatticeSystem.load, train_ncm),
    "crf": Kind("CRF", CRFSystem.load, train_crf),
    "agreement": Kind("Agreement", NeuralSystem.load),
    "attention": Kind("Attention", NeuralSystem.load),
    "agreement_attention": Kind("Agreement with attention", NeuralSystem.load),
}
