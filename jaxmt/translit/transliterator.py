"""Names in, finished names out."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from jaxmt.combine.rescoring import Rescorer
from jaxmt.combine.system import MAX_RANK, CombinedSystem, Merger
from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.writing import write_lines
from jaxmt.nbest import Hypothesis, NBest, System
from jaxmt.store import manifest
from jaxmt.text import names
from jaxmt.text.names import Name, Pair
from jaxmt.text.script import has_han, means_chinese, primary_code
from jaxmt.translit.conventions import Titled, chinese_person, without_titles
from jaxmt.translit.neural import SMALL_BATCH
from jaxmt.translit.phonemes import pinyin
from jaxmt.translit.systems import SYSTEMS, SavedSystem

MAX_NBEST = 100
NETWORK_DEPTH = 5

_NOTHING = Hypothesis("", 0.0)
_SHOWN_FAILURES, _SHOWN_REASONS = 5, 10
_MAX_CHARACTERS = 2 * names.MAX_PARTS * names.MAX_SYMBOLS
_BLOCK_LINES = 8192  # bounds the memory of the members' lists


def list_depth(merger: type) -> int:
    """How many candidates each member offers. A network aligns them all, so it takes fewer."""
    return MAX_RANK if merger is Rescorer else NETWORK_DEPTH


class Spellings(NamedTuple):
    """One name's answers, best first. One that cannot be done has "" alone, and a warning."""

    candidates: NBest
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Transliterator:
    """A `System` for names as people write them: it splits, folds, looks up, spells and joins."""

    source: str
    target: str
    members: Mapping[str, SavedSystem]
    merger: Merger | None = None  # None for a single member
    symbols: str = ""  # the letters or characters that the members read, commonest first
    listed: Mapping[str, list[str]] = field(default_factory=dict, repr=False)

    def transliterate(self, lines: Sequence[str], *, look_up: bool = True) -> list[str]:
        """The best answer for each name. One that cannot be done gets "", and a notice."""
        return [candidates[0].text for candidates in self.nbest(lines, 1, look_up=look_up)]

    def nbest(self, lines: Sequence[str], n: int, *, look_up: bool = True) -> list[NBest]:
        """Up to n answers for each name. One that cannot be done gets "" alone, and a notice."""
        results = self.search(lines, n, look_up=look_up)
        report_failures(lines, results)
        return [result.candidates for result in results]

    def search(self, lines: Sequence[str], n: int, *, look_up: bool = True) -> list[Spellings]:
        """As `nbest`, but with each name's warnings in place of a notice."""
        _check(lines, n)
        titled = [self._without_titles(line, look_up) for line in lines]
        lists = self.spell([each.name for each in titled], n, look_up=look_up)
        if self._is_english and not self._to_chinese:
            for at, each in enumerate(titled):
                if person := chinese_person(each, self.symbols):
                    listed = self.listed.get(names.name_key(each.name), []) if look_up else []
                    lists[at] = _known_first([*listed, person], lists[at], n)
        return list(map(self._finished, titled, lists))

    def spell(self, lines: Sequence[str], n: int, *, look_up: bool = True) -> list[NBest]:
        """Up to n answers from the list and the members, with no rule for titles or pinyin."""
        _check(lines, n)
        if len(lines) > _BLOCK_LINES:
            blocks = (lines[at : at + _BLOCK_LINES] for at in range(0, len(lines), _BLOCK_LINES))
            return [each for block in blocks for each in self.spell(block, n, look_up=look_up)]
        listed = self.listed if look_up else {}
        split = [Name([*map(names.fold, parts)], gaps) for parts, gaps in map(_split, lines)]
        parts = dict.fromkeys(chain.from_iterable(name.parts for name in split))
        unlisted = [part for part in parts if len(listed.get(part, ())) < n]
        spelt = self._decode(unlisted, n)
        return [self._answers(name, spelt, listed, n) for name in split]

    def is_listed(self, line: str) -> bool:
        """Whether look-up would answer: the list holds the name, or every part of it."""
        key = names.name_key(line)
        return key in self.listed or all(part in self.listed for part in key.split(" "))

    def warm_up(self) -> None:
        """Compile now what a first few names, or many, would otherwise wait for."""
        for count in 1, SMALL_BATCH + 1:
            self.spell([self.symbols[at : at + 3] for at in range(count)], 1, look_up=False)

    def save(self, folder: Path) -> None:
        """Write the folder, which appears only when it is whole."""
        rescores = isinstance(self.merger, Rescorer)
        settings = {
            "source": self.source,
            "target": self.target,
            "members": list(self.members),
            "merger": self.merger and ("rescoring" if rescores else "network"),
            "symbols": self.symbols,
        }
        with manifest.new_model_folder(folder, settings, "transliterator") as draft:
            write_lines(draft / "listed.json", [json.dumps(self.listed, ensure_ascii=False)])
            for name, member in self.members.items():
                (draft / name).mkdir()
                member.save(draft / name)
            if self.merger:
                self.merger.save(draft / "merger.json")

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Transliterator":
        folder = Path(folder)
        settings = manifest.read_manifest(folder, "transliterator")
        if unknown := set(settings["members"]) - set(SYSTEMS):
            raise UserError(f"{folder} holds the system {unknown.pop()}; upgrade jaxmt to read it.")
        merger: Merger | None = None
        if settings["merger"] == "rescoring":
            merger = Rescorer.load(folder / "merger.json")
        elif settings["merger"] == "network":
            from jaxmt.combine.combiner import Combiner  # slow to import

            merger = Combiner.load(folder / "merger.json")
        return cls(
            settings["source"],
            settings["target"],
            {name: SYSTEMS[name].load(folder / name) for name in settings["members"]},
            merger,
            settings["symbols"],
            json.loads((folder / "listed.json").read_bytes()),
        )

    @cached_property
    def _to_chinese(self) -> bool:
        return means_chinese(self.target)

    @cached_property
    def _is_english(self) -> bool:
        """Whether the other language is English, whose titles and pinyin are known."""
        return "en" in map(primary_code, (self.source, self.target))

    @cached_property
    def _system(self) -> System:
        return (
            CombinedSystem(self.members, self.merger, list_depth(type(self.merger)))
            if self.merger
            else next(iter(self.members.values()))
        )

    @cached_property
    def _homophones(self) -> dict[str, str]:
        return {pinyin(symbol): symbol for symbol in reversed(self.symbols) if pinyin(symbol)}

    def _without_titles(self, line: str, look_up: bool) -> Titled:
        one_word = self._to_chinese and line.isalpha()
        if one_word or not self._is_english or len(line) > _MAX_CHARACTERS:
            return Titled(line)
        titled = without_titles(line, to_chinese=self._to_chinese)
        listed = look_up and titled.form != "{}" and names.name_key(line) in self.listed
        return Titled(line) if listed else titled

    def _finished(self, titled: Titled, found: NBest) -> Spellings:
        if not found:
            return Spellings(
                [_NOTHING], (self._why_not(titled.name),) if titled.name.strip() else ()
            )
        if titled.form != "{}":
            found = [Hypothesis(titled.form.format(text), score) for text, score in found]
        return Spellings(found)

    def _why_not(self, line: str) -> str:
        """The reason why a name has no answer, as a sentence."""
        parts = [*map(names.fold, names.split_name(line).parts)]
        symbols = "".join(part for part in parts if not names.is_initial(part))
        if "\r" in line.strip():
            return "The name holds a carriage return; give each name a line of its own."
        if len(parts) > names.MAX_PARTS:
            return f"The name has over {names.MAX_PARTS} parts."
        if any(len(part) > names.MAX_SYMBOLS for part in parts):
            return f"A part of the name has over {names.MAX_SYMBOLS} letters or characters."
        if not symbols:
            return "The name holds no letter or character."
        if not symbols.isalpha():
            return "The name holds a digit or a symbol, which has no sound to spell."
        if any(has_han(each) == self._to_chinese for each in symbols):
            return f"This model reads names in {self.source}, and the name is in another script."
        known = {*self.symbols}
        if unseen := [s for s in symbols if s not in known and pinyin(s) not in self._homophones]:
            return f"The model's training names never held {unseen[0]!r}, nor one of its sound."
        return "The model has no spelling for it; networks alone cannot spell a very long name."

    def _decode(self, parts: Sequence[str], n: int) -> dict[str, NBest]:
        """The members' answers for the parts that they can read."""
        read = {part: part for part in parts if part}
        if not self._to_chinese:
            # A character that was never seen is read as a seen one of the same sound.
            unseen = filter(names.is_han, set("".join(parts)) - set(self.symbols))
            stand_ins = {ord(each): self._homophones.get(pinyin(each), each) for each in unseen}
            read = {part: part.translate(stand_ins) for part in read}
        found = self._system.nbest(list(read.values()), n) if read else []
        if self._to_chinese and not self.merger:
            return dict(zip(read, found, strict=True))
        return {
            part: [Hypothesis(names.capitalised(text), score) for text, score in each if text]
            for part, each in zip(read, found, strict=True)
        }

    def _answers(
        self, name: Name, spelt: Mapping[str, NBest], listed: Mapping[str, list[str]], n: int
    ) -> NBest:
        def known_first(key: str, others: NBest) -> NBest:
            return _known_first(listed[key], others, n) if key in listed else others

        if len(name.parts) < 2:
            return known_first(name.parts[0], spelt.get(name.parts[0], [])) if name.parts else []
        paths: list[tuple[list[str], float]] = [([], 0.0)]
        for part in name.parts:
            options = known_first(part, spelt.get(part, []))
            if names.is_initial(part):
                options = [Hypothesis(part.upper() + ("" if self._to_chinese else "."), 0.0)]
            longer = [([*texts, text], a + b) for texts, a in paths for text, b in options]
            paths = sorted(longer, key=lambda path: -path[1])[:n]
        joined = [
            Hypothesis(names.join_name(texts, name.gaps, chinese=self._to_chinese), score)
            for texts, score in paths
        ]
        return known_first(" ".join(name.parts), joined)


def listed_answers(pairs: Iterable[Pair], *, chinese: bool) -> dict[str, list[str]]:
    """Each listed name's answers, finished: the most often listed first, then the earliest."""
    answers: dict[str, list[str]] = {}
    entries = (
        (names.name_key(source), names.finished(target, chinese=chinese))
        for source, target in pairs
    )
    for (key, text), _ in Counter(entries).most_common():
        usable = key and text and has_han(text) == chinese
        if usable and text.lower() not in map(str.lower, answers.setdefault(key, [])):
            answers[key].append(text)
    return answers


def report_failures(
    lines: Sequence[str], results: Sequence[Spellings], first_line: int = 1
) -> None:
    """Give a notice for each reason why some lines were left empty."""
    failed: dict[str, list[str]] = {}
    for number, (line, result) in enumerate(zip(lines, results, strict=True), first_line):
        for reason in result.warnings:
            failed.setdefault(reason, []).append(f"line {number} ({line.strip()[:30]!r})")
    for reason, places in islice(failed.items(), _SHOWN_REASONS):
        shown = ", ".join(places[:_SHOWN_FAILURES])
        more = f" and {len(places) - _SHOWN_FAILURES:,} more" * (len(places) > _SHOWN_FAILURES)
        notice(f"Left empty: {shown}{more}. {reason}")
    if others := sum(map(len, islice(failed.values(), _SHOWN_REASONS, None))):
        notice(f"Left empty for other reasons: {others:,} more.")


def _check(lines: Sequence[str], n: int) -> None:
    if isinstance(lines, str) or not all(isinstance(line, str) for line in lines):
        raise UserError("The names must be a list of strings.")
    if not 1 <= n <= MAX_NBEST:
        raise UserError(f"An n-best list may hold from 1 to {MAX_NBEST} answers, not {n}.")


def _known_first(known: Sequence[str], others: NBest, n: int) -> NBest:
    rest = [each for each in others if each.text.lower() not in map(str.lower, known)]
    return [*(Hypothesis(text, 0.0) for text in dict.fromkeys(known)), *rest][:n]


def _split(line: str) -> Name:
    """Split a name. One past the limits gets no parts, nor does a list with CR line ends."""
    name = names.split_name(line)
    short = len(line) <= names.MAX_PARTS or (
        len(name.parts) <= names.MAX_PARTS and all(len(p) <= names.MAX_SYMBOLS for p in name.parts)
    )
    return name if short and "\r" not in line.strip() else Name([], [])
