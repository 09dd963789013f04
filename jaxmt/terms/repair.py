"""Checking one output against its segment's spans, and mending what it lost or changed."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from jaxmt.terms import placing
from jaxmt.terms.formats import PRINTF
from jaxmt.terms.matching import Matcher, Place
from jaxmt.terms.quantities import readings
from jaxmt.terms.segments import Segment, Slot
from jaxmt.terms.spans import masked
from jaxmt.terms.tags import Wrap, project
from jaxmt.terms.words import Word, set_apart
from jaxmt.text.numerals import (
    MONTHS,
    NUMBER_WORD,
    ORDINAL_SUFFIX,
    Numeral,
    find_numerals,
    ordinal_suffix,
)
from jaxmt.text.script import has_han
from jaxmt.text.vocabulary import PLACEHOLDERS

_PLACEHOLDER = re.compile(f"[{''.join(PLACEHOLDERS)}]")
_MARKUP = re.compile(
    rf"(?<![0-9])(?:{PRINTF})|</?[A-Za-z][^<>]*>|\{{\w*\}}|(?:(?::[a-z]+){{1,2}}:)?`+"
)
_MAY_HOLD_SPAN = re.compile(f"[%<{{`{''.join(PLACEHOLDERS)}]")  # far quicker than those two
_ORDINAL = re.compile(f"{ORDINAL_SUFFIX}$")
_JOINT = re.compile("[0-9][-:]$")


def may_hold_span(text: str) -> bool:
    """Whether an output may have a placeholder or markup."""
    return _MAY_HOLD_SPAN.search(text) is not None


class Draft:
    """An output as words and spans, with the slots that it lacks."""

    def __init__(self, segment: Segment, text: str, *, check: bool = True) -> None:
        self.segment, self.text = segment, text
        self.missing: list[Slot] = []
        self._places: dict[Place, Slot | None] = {}  # None for what the model made up
        self._rewritten: dict[Place, str] = {}
        self._strays: list[Numeral] = []  # numbers that no number of the source accounts for
        if check and (segment.slots or may_hold_span(text)):
            self._match()

    @property
    def errors(self) -> int:
        """How many spans are lost or changed, and how many are made up."""
        lost = sum(slot.is_in_text and not slot.may_be_left for slot in self.missing)
        made_up = sum(slot is None for slot in self._places.values())
        return max(lost, len(self._baseless())) + made_up

    @property
    def needs_alignment(self) -> bool:
        return bool(self.missing or self.segment.wraps or self._strays)

    def words(self) -> list[Word]:
        """The model's text, with each span that it placed."""
        words, runs, dropped, at = [], [], [], 0
        for place, slot in sorted(self._places.items(), key=lambda item: item[0]):
            words += self._plain(at, place[0])
            space, at = self.text[place[0] - 1 : place[0]].isspace(), place[1]
            if slot is None:
                dropped.append(len(words))
                continue
            new = [replace(word, start=place[0]) for word in slot.words]
            new[0].space = space
            if place in self._rewritten or not slot.placeholder:
                kept = slot.span.kind in ("number", "word", "term")  # as the model spelt it
                own = self.text[slice(*place)] if kept else new[0].text
                new[0].text = self._rewritten.get(place, own)
            else:
                runs.append((len(words), len(words) + len(new)))
            words += new
        words += self._plain(at, len(self.text))
        for run in runs:
            set_apart(words, *run)
        for index in dropped:
            if 0 < index < len(words) and words[index].text[0].isalnum():
                words[index].space |= words[index - 1].text[-1].isalnum()
        return words

    def aligned_words(
        self, attention: Callable[[int, int], np.ndarray], tokens: Callable[[int, int], slice]
    ) -> tuple[list[Word], list[str]]:
        """The words with every span and tag, and the faults that are left.

        `attention` gives that of a stretch of the output over the source's tokens, and `tokens`
        those of a stretch of the segment.
        """

        def share(numeral: Numeral, slot: Slot) -> float:
            return attention(numeral.start, numeral.end)[tokens(slot.start, slot.end)].sum()

        self._correct_numbers(share)
        words = [word for run in self.words() for word in placing.split(run)]
        slots = {word.span: slot for slot in self.segment.slots for word in slot.words}
        nowhere = np.zeros_like(attention(0, 0))

        def align(word: Word, slot: Slot) -> None:
            word.attention, own = nowhere.copy(), tokens(slot.start, slot.end)
            word.attention[own] = 1 / max(own.stop - own.start, 1)

        for word in words:
            if word.span:
                align(word, slots[word.span])
            else:
                word.attention = attention(word.start, word.start + len(word.text))
        guessed = False
        for slot in self.missing:
            new = [replace(word) for word in slot.words]
            for word in new:
                align(word, slot)
            guessed |= not placing.insert(words, new, slot, tokens(slot.start, slot.end))
        for wrap in _each(self.segment.wraps):
            wrap.tokens = tokens(wrap.start, wrap.end)
        placing.order_alike_fields(words, self.missing)
        if self.segment.wraps and has_han(self.text):
            placing.mark_word_insides(words)
        kept = {word.start for word in words if not word.span}
        invented = any(each.form == "digits" and each.start in kept for each in self._baseless())
        return project(words, self.segment.wraps), ["misplaced"] * guessed + ["invented"] * invented

    def _match(self) -> None:
        slots, matcher = self.segment.slots, Matcher(self.text)
        self._match_placeholders(matcher)
        read = {slot.span: slot for slot in slots if slot.is_in_text and not slot.placeholder}
        places = matcher.find_all([*read])
        places |= matcher.find_converted([span for span in read if span not in places])
        for markup in _MARKUP.finditer(self.text):
            own = "<" if markup[0][0] == "<" else markup[0]  # as in "a<b and c>d"
            if own not in self._prose and matcher.is_free(*markup.span()):
                self._places[markup.span()] = None
        if any(slot.span.kind == "number" for slot in slots) and (strays := matcher.strays()):
            source = self.segment.text
            sourced = {value for each in find_numerals(source) for value in readings(source, each)}
            self._strays = [each for each in strays if each.value not in sourced]
        if not self._strays:
            places |= matcher.find_implied([span for span in read if span not in places])
        self._places |= {place: read[span] for span, place in places.items()}

        placed = {id(slot) for slot in self._places.values()}
        self.missing = [
            slot
            for slot in slots
            if id(slot) not in placed
            and (not slot.may_be_left or (slot.span.values and self._strays))
        ]

    def _match_placeholders(self, matcher: Matcher) -> None:
        waiting: dict[str, deque[Slot]] = defaultdict(deque)
        for slot in self.segment.slots:
            waiting[slot.placeholder].append(slot)
        for mark in _PLACEHOLDER.finditer(self.text):
            self._places[mark.span()] = waiting[mark[0]].popleft() if waiting[mark[0]] else None
            matcher.take(*mark.span())

    def _baseless(self) -> list[Numeral]:
        """The strays, unless the source has words that they may translate, as 30 does 半."""
        return [] if self._strays and NUMBER_WORD.search(self._prose) else self._strays

    @cached_property
    def _prose(self) -> str:
        """The source without its spans."""
        slots = (slot for slot in self.segment.slots if slot.is_in_text)
        return masked(self.segment.text, (replace(s.span, start=s.start, end=s.end) for s in slots))

    def _correct_numbers(self, share: Callable[[Numeral, Slot], float]) -> None:
        """Overwrite each stray whose `share` of attention shows it was meant for a missing number.

        Stray digits that were a second attempt at a placed number are dropped.
        """
        baseless = self._baseless()
        numbers = [slot for slot in self.missing if slot.span.values and len(slot.words) == 1]
        pairs = sorted(product(self._strays, numbers), key=lambda pair: -share(*pair))
        for stray, slot in pairs:
            right, place = slot.span.translation, (stray.start, stray.end)
            is_alike = (stray.form == "month") == (right in MONTHS)
            is_open = stray in self._strays and slot in self.missing
            if is_open and is_alike and (stray in baseless or share(stray, slot) >= placing.TRACE):
                if right.isdigit() and _ORDINAL.search(self.text, *place):
                    right += ordinal_suffix(int(right))
                self._places[place], self._rewritten[place] = slot, right
                self._strays.remove(stray)
                self.missing.remove(slot)
        self.missing = [slot for slot in self.missing if not slot.may_be_left]

        placed = [slot for slot in filter(None, self._places.values()) if _is_exact(slot)]
        for stray in [each for each in self._strays if each.form == "digits"]:
            if sum(share(stray, slot) for slot in placed) >= placing.ALIGNED:
                is_joined = _JOINT.search(self.text, 0, stray.start) is not None
                self._places[stray.start - is_joined, stray.end] = None
                self._strays.remove(stray)

    def _plain(self, start: int, end: int) -> list[Word]:
        text = self.text[start:end]
        if not (bare := text.strip()):
            return []
        return [Word(bare, text[0].isspace(), start=start + text.index(bare[0]))]


def _is_exact(slot: Slot) -> bool:
    """Whether a span can have only one number as its translation, unlike 3点 or 8折."""
    return not slot.span.optional and len(slot.span.values) < 2


def _each(wraps: Sequence[Wrap]) -> Iterator[Wrap]:
    for wrap in wraps:
        yield wrap
        yield from _each(wrap.inner)
