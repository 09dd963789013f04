"""What is in a corpus, and which of its lines deserve a look."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np

from jaxmt.console import notice
from jaxmt.data.corpus import Corpus
from jaxmt.errors import UserError
from jaxmt.text.normalize import sentence_key, traditional_characters
from jaxmt.text.script import HAN, means_chinese, primary_code

FAULTS = {
    "blank": "with a blank side",
    "duplicate": "repeating an earlier pair",
    "ratio": "with an odd length ratio",
    "swapped": "with swapped sides",
    "language": "with a side in the wrong language",
    "untranslated": "with the same text on both sides",
    "traditional": "in traditional script",
    "leaked": "whose source is in training",
}
RUN_PAIRS = 100_000  # of the training set, that a run audits

_MAX_RATIO = 3  # times the set's median, or that many times less
_RATIO_SLACK = 3  # added to both lengths, since short lines vary freely
_FEW_WORDS = 3  # a name or a code may stay as it is in any language
_SHOWN_LINES = 10
_HAN_RUN = re.compile(f"[{HAN}]+")
_WORD = re.compile(f"[^\\W_{HAN}]+(?:['’.,:/@-]+[^\\W_{HAN}]+)*")
_KANA_OR_HANGUL = re.compile("[\u3041-\u3096\u30a1-\u30fa\uac00-\ud7a3]{2}")
_OTHER_ALPHABET = re.compile("[\u0400-\u0e7f\u3041-\u30fa\uac00-\ud7a3]{2,}")


@dataclass(frozen=True)
class Lengths:
    """Statistics of one side's sentence lengths, counted in words and Han characters."""

    mean: float
    median: float
    longest: int
    longest_line: int


@dataclass(frozen=True)
class SetAudit:
    """The size of one set of a corpus, and its suspect lines."""

    name: str
    files: list[str]
    layout: str  # how a table's columns were understood
    pairs: int
    references: int
    complete: bool  # false if only the first `pairs` were read
    source_lengths: Lengths
    target_lengths: Lengths
    lines: dict[str, list[int]]  # for each of `FAULTS`, the lines that have it
    training_lines: list[int]  # where training first has each leaked line

    def summary(self) -> str:
        found = [f"{len(self.lines[kind]):,} {FAULTS[kind]}" for kind in FAULTS if self.lines[kind]]
        count = f"{self.pairs:,} pairs" if self.complete else f"of the first {self.pairs:,} pairs"
        layout = f" ({self.layout})" if self.layout else ""
        return f"{self.name}{layout}: {count}, {', '.join(found) or 'nothing amiss'}."

    def report(self) -> list[str]:
        references = f", {self.references} references" if self.references > 1 else ""
        rows = [
            f"{self.name}: {self.pairs:,} pairs{references}",
            f"  from {', '.join(self.files)}" + (f" ({self.layout})" if self.layout else ""),
        ]
        for side, each in ("source", self.source_lengths), ("target", self.target_lengths):
            rows.append(
                f"  {side} length: mean {each.mean:.1f}, median {each.median:g}, "
                f"longest {each.longest:,} (line {each.longest_line})"
            )
        for kind, lines in self.lines.items():
            shown = list(map(str, lines[:_SHOWN_LINES]))
            if kind == "leaked":
                in_training = zip(shown, self.training_lines, strict=False)
                shown = [f"{line} (train {first})" for line, first in in_training]
            if lines:
                more = ", ..." if len(lines) > len(shown) else ""
                rows.append(f"  {len(lines):,} {FAULTS[kind]}: line {', '.join(shown)}{more}")
        return rows if any(self.lines.values()) else [*rows, "  nothing amiss"]


def audit(corpus: Corpus, most_pairs: int | None = None) -> dict[str, SetAudit]:
    """Each set's audit. Of the training set, at most `most_pairs` are read."""
    tallies = {name: _tally(corpus, name, most_pairs) for name in corpus.files}
    return {name: tally.audit(corpus, name, tallies["train"]) for name, tally in tallies.items()}


def faults_by_position(corpus: Corpus, name: str) -> dict[int, str]:
    """The fault of each of a set's entries that is unfit to train on, counted from 0."""
    tally = _Tally(corpus.config.source, corpus.config.target)
    for position, (_, source, targets) in enumerate(corpus.entries(name)):
        tally.add(position, source, targets)
    found = tally.audit(corpus, name, tally).lines
    kinds = ["duplicate", "ratio", "language", "swapped", "untranslated", "blank"]  # the last wins
    return {position: kind for kind in kinds for position in found[kind]}


def announce_audit(corpus: Corpus) -> None:
    """Print the summary that a run begins with, and refuse a set that runs the wrong way."""
    audits = audit(corpus, RUN_PAIRS).values()
    for each in audits:
        if len(each.lines["swapped"]) > each.pairs / 2:
            source, target = corpus.config.source, corpus.config.target
            raise UserError(f"{each.files[0]} holds {target}, not {source}; the sides are swapped.")
    for each in audits:
        notice(each.summary() if len(audits) > 1 else f"{corpus.config.corpus}, {each.summary()}")
    if any(any(each.lines.values()) for each in audits):
        notice(f"`jaxmt check {corpus.config.corpus}` lists the lines.")


class _Tally:
    """Collects a set's statistics. It keeps five numbers for each pair, and never its text."""

    def __init__(self, source: str, target: str) -> None:
        self._chinese = means_chinese(source), means_chinese(target)
        self._english = primary_code(source) == "en", primary_code(target) == "en"
        self._rows = array("q")
        self._found: dict[str, list[int]] = defaultdict(list)
        self.references, self.complete = 1, True

    def add(self, line: int, source: str, targets: tuple[str, ...]) -> None:
        target = targets[0] or max(targets, key=bool)
        self.references = max(self.references, len(targets))
        counts = _count(source), _count(target)
        pair = hash((source.strip(), target.strip()))
        self._rows.extend((line, sum(counts[0]), sum(counts[1]), hash(sentence_key(source)), pair))
        if fault := self._fault((source, target), counts):
            self._found[fault].append(line)
        if any(self._chinese) and not _traditional().isdisjoint(
            source if self._chinese[0] else target
        ):
            self._found["traditional"].append(line)

    def audit(self, corpus: Corpus, name: str, train: "_Tally") -> SetAudit:
        lines, source, target, keys, pairs = self._columns()
        usable = ~np.isin(lines, self._found["blank"])
        repeated = np.ones(len(lines), bool)
        repeated[np.unique(pairs, return_index=True)[1]] = False
        ratios = np.log((target + _RATIO_SLACK) / (source + _RATIO_SLACK))
        odd = np.abs(ratios - np.median(ratios)) > np.log(_MAX_RATIO)
        in_training = {} if self is train else train._first_lines(keys[usable])
        leaked = usable & np.isin(keys, list(in_training))
        masks = {"duplicate": repeated & usable, "ratio": odd & usable, "leaked": leaked}
        found = self._found | {kind: lines[mask].tolist() for kind, mask in masks.items()}
        return SetAudit(
            name,
            list(map(str, corpus.files[name])),
            corpus.open(name).layout,
            len(lines),
            self.references,
            self.complete,
            _lengths(source, lines),
            _lengths(target, lines),
            {kind: found.get(kind, []) for kind in FAULTS},
            [in_training[key] for key in keys[leaked].tolist()],
        )

    def _columns(self) -> np.ndarray:
        return np.frombuffer(self._rows, np.int64).reshape(-1, 5).T

    def _first_lines(self, keys: np.ndarray) -> dict[int, int]:
        lines, _, _, own, _ = self._columns()
        shared = np.flatnonzero(np.isin(own, keys))[::-1]
        return dict(zip(own[shared].tolist(), lines[shared].tolist(), strict=True))

    def _fault(self, texts: tuple[str, str], counts: tuple[tuple[int, int], ...]) -> str | None:
        if not (texts[0].strip() and texts[1].strip()):
            return "blank"
        if texts[0].strip() == texts[1].strip():
            is_copy = sum(counts[0]) >= _FEW_WORDS or (counts[0][0] and not all(self._chinese))
            return "untranslated" if is_copy else None
        if self._chinese[0] != self._chinese[1]:
            (han, words), (stray_han, other_words) = counts if self._chinese[0] else counts[::-1]
            if stray_han > other_words:
                return "swapped" if words > han else "language"
            chinese = texts[self._chinese[1]]
            if (not han and words >= _FEW_WORDS) or _KANA_OR_HANGUL.search(chinese):
                return "language"
        for text, (_, words), english in zip(texts, counts, self._english, strict=True):
            if english and not text.isascii() and len(_OTHER_ALPHABET.findall(text)) > words / 2:
                return "language"
        return None


def _tally(corpus: Corpus, name: str, most_pairs: int | None) -> _Tally:
    tally, entries = _Tally(corpus.config.source, corpus.config.target), corpus.entries(name)
    for entry in islice(entries, most_pairs if name == "train" else None):
        tally.add(*entry)
    tally.complete = next(entries, None) is None
    return tally


def _count(text: str) -> tuple[int, int]:
    """Han characters, and other words."""
    han = 0 if text.isascii() else sum(map(len, _HAN_RUN.findall(text)))
    return han, len(_WORD.findall(text))


def _lengths(lengths: np.ndarray, lines: np.ndarray) -> Lengths:
    longest = int(lengths.argmax())
    mean, median = float(lengths.mean()), float(np.median(lengths))
    return Lengths(mean, median, int(lengths[longest]), int(lines[longest]))


@cache
def _traditional() -> frozenset[str]:
    """The traditional characters that simplified text never uses; not the 乾 of 乾隆."""
    return frozenset(
        each for each in traditional_characters() if not each.encode("gb2312", "ignore")
    )
