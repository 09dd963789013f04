"""Test lines shown beside their translations."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from jaxmt.metrics import analysis
from jaxmt.metrics.evaluation import Evaluation, Result, TestSet
from jaxmt.text.script import HAN

_PIECE = re.compile(f"[^\\W{HAN}]+|.", re.DOTALL)
_SHOWN_CHARACTERS = 2_000


class Row(NamedTuple):
    label: str
    pieces: Sequence[tuple[str, bool]]  # text, and whether it is marked
    score: str = ""

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)


class Passage(NamedTuple):
    place: str
    rows: Sequence[Row]


def compared_systems(evaluation: Evaluation) -> list[Result]:
    """The two systems most worth comparing: the best outside the baseline, and the best in it."""
    ranked = evaluation.ranking
    baseline = [each for each in ranked if each.system.name in evaluation.baseline]
    others = [each for each in ranked if each.system.name not in evaluation.baseline]
    return [others[0], baseline[0]] if baseline and others else ranked[:2]


def samples(evaluation: Evaluation, count: int) -> list[Passage]:
    """Evenly spaced lines of the first test set, so that none is picked for its score."""
    test_set = evaluation.test_sets[0]
    lines = len(test_set.references[0])
    count = min(count, lines)
    systems = [result.system for result in compared_systems(evaluation)]
    return [
        _passage(
            test_set,
            line,
            [_plain(each.name, each.hypotheses[test_set.name][line]) for each in systems],
        )
        for line in (lines * (2 * i + 1) // (2 * count) for i in range(count))
    ]


def leads(evaluation: Evaluation, leader: Result, other: Result, count: int) -> list[Passage]:
    """The lines where `leader` is furthest ahead, with the words that differ marked."""
    found, metric = [], "F {:.2f}" if evaluation.of_names else "chrF {:.1f}"
    for test_set, line, scores in analysis.largest_leads(evaluation, leader, other, count):
        systems = leader.system, other.system
        first, second = (_shorten(each.hypotheses[test_set.name][line]) for each in systems)
        marked = _mark_differences(first, second), _mark_differences(second, first)
        rows = map(Row, (each.name for each in systems), marked, map(metric.format, scores))
        found.append(_passage(test_set, line, list(rows)))
    return found


def _passage(test_set: TestSet, line: int, translations: Sequence[Row]) -> Passage:
    source = [] if test_set.sources is None else [_plain("source", test_set.sources[line])]
    references = [_plain("reference", lines[line]) for lines in test_set.references if lines[line]]
    return Passage(f"{test_set.name}, line {line + 1}", [*source, *references, *translations])


def _plain(label: str, text: str) -> Row:
    return Row(label, [(_shorten(text), False)])


def _shorten(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} […]"


def _mark_differences(text: str, other: str) -> list[tuple[str, bool]]:
    pieces = _PIECE.findall(text)
    return [
        ("".join(pieces[edit.src_start : edit.src_end]), edit.tag != "equal")
        for edit in Indel.opcodes(pieces, _PIECE.findall(other))
        if edit.src_start < edit.src_end
    ]
