"""The systems by name: how each is trained from name lists, and how it is opened again."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jaxmt.nbest import System
from jaxmt.translit.crf import CRFSystem, train_crf
from jaxmt.translit.jscm import train_jscm
from jaxmt.translit.lattice_system import LatticeSystem
from jaxmt.translit.ncm import train_ncm
from jaxmt.translit.neural import NeuralSystem
from jaxmt.translit.pairs import TrainingPairs


class SavedSystem(System, Hashable, Protocol):
    """A `System` for the folded parts of names, which a folder can hold."""

    def save(self, folder: Path) -> None: ...


class SystemKind(NamedTuple):
    label: str
    load: Callable[[Path], SavedSystem]
    # Takes the config's field of the same name. Networks have none: they train in stages.
    train: Callable[[TrainingPairs, Any], SavedSystem] | None = None


SYSTEMS = {
    "jscm": SystemKind("JSCM", LatticeSystem.load, train_jscm),
    "ncm": SystemKind("NCM", LatticeSystem.load, train_ncm),
    "crf": SystemKind("CRF", CRFSystem.load, train_crf),
    "agreement": SystemKind("Agreement", NeuralSystem.load),
    "attention": SystemKind("Attention", NeuralSystem.load),
    "agreement_attention": SystemKind("Agreement with attention", NeuralSystem.load),
}
