"""The joint source-channel model (Li, Zhang and Su 2004): an n-gram model of aligned units."""

from collections import Counter
from itertools import chain

import numpy as np

from jaxmt.config.transliteration import JSCMConfig
from jaxmt.text.names import is_han
from jaxmt.translit import kneser_ney
from jaxmt.translit.lattice import UnitLanguageModel
from jaxmt.translit.lattice_system import LatticeSystem
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.strings import flatten
from jaxmt.translit.units import Unit, UnitTable


def train_jscm(training: TrainingPairs, config: JSCMConfig) -> LatticeSystem:
    alignments = training.alignments
    counts = Counter(chain.from_iterable(alignments))
    table = UnitTable.commonest(counts)
    ids: dict[Unit, int] = {}
    tokens = {
        unit: [ids.setdefault(piece, len(ids) + 1) for piece in pieces(unit, config.unit_letters)]
        for unit in sorted({*counts, *table.units[1:]})
    }
    text = [[token for unit in alignment for token in tokens[unit]] for alignment in alignments]
    model = kneser_ney.estimate(text, len(ids) + 1, config.order, config.smoothing)
    read = flatten([[kneser_ney.BOUNDARY], *(tokens[unit] for unit in table.units[1:])])
    return LatticeSystem(table, UnitLanguageModel(model, *read), np.zeros(len(table.units)))


def pieces(unit: Unit, size: int | None) -> list[Unit]:
    """Cut a unit into pieces of `size` letters; the last has the characters: m| and i|密."""
    letters, characters = unit[::-1] if is_han(unit[0]) else unit
    size = size or len(letters)
    *first, last = (letters[i : i + size] for i in range(0, len(letters), size))
    return [*((piece, "") for piece in first), (last, characters)]
