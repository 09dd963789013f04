"""Checking one output against its segment's spans, and mending what it lost or changed."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
from rapidfuzz import fuzz

from jaxmt.terms.formats import PRINTF
from jaxmt.terms.matching import Matcher, Place
from jaxmt.terms.segments import Segment, Slot
from jaxmt.terms.tags import Wrap, project
from jaxmt.terms.words import Word, set_apart
from jaxmt.text.numerals import MONTHS, Numeral, find_numerals, ordinal_suffix
from jaxmt.text.script import HAN, has_han
from jaxmt.text.vocabulary import PLACEHOLDERS
from jaxmt.text.words import split_words, word_edges

_PLACEHOLDER = re.compile(f"[{''.join(PLACEHOLDERS)}]")
_MARKUP = re.compile(rf"(?<![0-9])(?:{PRINTF})|</?[A-Za-z][^<>]*>|\{{\w*\}}|`+")
_WORD = re.compile(rf"[{HAN}]+|[^\W{HAN}]+(?:['’.,:-][^\W{HAN}]+)*|\S")
_ORDINAL = re.compile("(?:st|nd|rd|th)$")
_ALIGNED = 0.5  # a word that gave a span this much of its attention is the model's attempt at it
_NEARNESS = 0.5  # what a source token counts for, beside one that is a step nearer
_TRACE = 0.15  # with less than this from every word, a span's place is a guess


class Draft:
    """An output as words and spans, with the slots that it lacks."""

    def __init__(self, segment: Segment, text: str, *, check: bool = True) -> None:
        self.segment, self.text = segment, text
        self.missing: list[Slot] = []
        self._places: dict[Place, Slot | None] = {}  # None for what the model made up
        self._rewritten: dict[Place, str] = {}
        self._strays: list[Numeral] = []
        if check and (segment.slots or _PLACEHOLDER.search(text) or _MARKUP.search(text)):
            self._match()

    @property
    def errors(self) -> int:
        """How many spans are lost or changed, and how many are made up."""
        lost = sum(slot.start < slot.end for slot in self.missing)
        made_up = sum(slot is None for slot in self._places.values())
        return max(lost, len(self._made_up())) + made_up

    @property
    def needs_alignment(self) -> bool:
        return bool(self.missing or self.segment.wraps)

    def correct_numbers(self) -> None:
        """Write each missing number in place of the likest wrong one, and drop other wrong ones."""
        for slot in [slot for slot in self.missing if slot.span.values and len(slot.words) == 1]:
            right = slot.span.translation
            alike = [each for each in self._strays if (each.form == "month") == (right in MONTHS)]
            if alike:
                wrong = max(alike, key=lambda n: fuzz.ratio(self.text[n.start : n.end], right))
                place = wrong.start, wrong.end
                if right.isdigit() and _ORDINAL.search(self.text, *place):
                    right += ordinal_suffix(int(right))
                self._places[place], self._rewritten[place] = slot, right
                self._strays.remove(wrong)
            if alike or slot.span.optional:
                self.missing.remove(slot)
        for start, end, *_ in self._made_up():
            is_joined = (
                self.text[start - 1 : start] in ":-" and self.text[start - 2 : start - 1].isdigit()
            )
            self._places[start - is_joined, end] = None
        self._strays = []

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
    ) -> tuple[list[Word], bool]:
        """The words with every span and tag, and whether the place of some span is a guess.

        `attention` gives that of a stretch of the output over the source's tokens, and `tokens`
        those of a stretch of the segment.
        """
        words = [word for run in self.words() for word in _split(run)]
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
            guessed |= not _insert(words, new, slot, tokens(slot.start, slot.end))
        for wrap in _each(self.segment.wraps):
            wrap.tokens = tokens(wrap.start, wrap.end)
        _order_alike_fields(words, self.missing)
        if self.segment.wraps and has_han(self.text):
            _mark_word_insides(words)
        return project(words, self.segment.wraps), guessed

    def _match(self) -> None:
        slots, matcher = self.segment.slots, Matcher(self.text)
        waiting: dict[str, deque[Slot]] = defaultdict(deque)
        for slot in slots:
            waiting[slot.placeholder].append(slot)
        read = {slot.span: slot for slot in waiting.pop("", ()) if slot.start < slot.end}
        for mark in _PLACEHOLDER.finditer(self.text):
            self._places[mark.span()] = waiting[mark[0]].popleft() if waiting[mark[0]] else None
            matcher.take(*mark.span())
        places = matcher.find_all([*read])
        for markup in _MARKUP.finditer(self.text):
            if markup[0] not in self.segment.text and matcher.is_free(*markup.span()):
                self._places[markup.span()] = None
        if any(slot.span.kind == "number" for slot in slots):
            sourced = {numeral.value for numeral in find_numerals(self.segment.text)}
            strays = (each for each in matcher.free_numerals() if each.value not in sourced)
            self._strays = [each for each in strays if self._is_a_number(each)]
        if not self._strays:
            places |= matcher.find_implied([span for span in read if span not in places])
        self._places |= {place: read[span] for span, place in places.items()}

        placed = {id(slot) for slot in self._places.values()}
        self.missing = [
            slot
            for slot in slots
            if id(slot) not in placed
            and (slot.placeholder or not slot.span.optional or (slot.span.values and self._strays))
        ]

    def _made_up(self) -> list[Numeral]:
        """Digits with no source, unless a number may have been converted, as 3点半 into 3:30."""
        may_convert = any(
            len(slot.span.values) > 1 or slot.span.optional for slot in self.segment.slots
        )
        return [] if may_convert else [each for each in self._strays if each.form == "digits"]

    def _is_a_number(self, numeral: Numeral) -> bool:
        """Whether a numeral surely is one. "One", "second" and the 三 of 三明治 may not be."""
        is_chinese = has_han(self.text[numeral.start])
        return numeral.form != "words" or numeral.value > (10 if is_chinese else 2)

    def _plain(self, start: int, end: int) -> list[Word]:
        text = self.text[start:end]
        if not (bare := text.strip()):
            return []
        return [Word(bare, text[0].isspace(), start=start + text.index(bare[0]))]


def _split(run: Word) -> Iterator[Word]:
    """Some of the model's text as single words. Chinese is cut as jieba cuts it."""
    if run.span:
        yield run
        return
    at = 0
    texts = (
        split_words(run.text, "zh", chinese=True) if has_han(run.text) else _WORD.findall(run.text)
    )
    for text in texts:
        start = run.text.index(text, at)
        yield Word(text, start > at or (run.space and not start), start=run.start + start)
        at = start + len(text)


def _mark_word_insides(words: list[Word]) -> None:
    """Note where a word of Chinese goes on past a span, as 一个 does past 一."""
    edges, at = word_edges("".join(" " * word.space + word.text for word in words), guess=True), 0
    for word in words:
        word.continues, at = at not in edges, at + word.space + len(word.text)


def _insert(words: list[Word], new: list[Word], slot: Slot, tokens: slice) -> bool:
    """Put a missing span where the model attended to it, and say whether it did anywhere.

    It takes the place of the words that were written for it. Failing those, it goes beside the
    word that was written for its nearest neighbour in the source.
    """
    was_read = slot.start < slot.end
    mass = np.array([0 if word.span else word.attention[tokens].sum() for word in words])
    is_seen = was_read and mass.max(initial=0) >= _TRACE
    first = stop = int(mass.argmax()) if is_seen else _beside_neighbour(words, tokens)
    while is_seen and stop < len(words) and mass[stop] >= _ALIGNED:
        stop += 1
    while first and first < stop and mass[first - 1] >= _ALIGNED:
        first -= 1
    if first and new[0].text == "1" and words[first - 1].text.lower() in ("a", "an"):
        first -= 1
    new[0].space = first < len(words) and words[first].space
    words[first:stop] = new
    set_apart(words, first, first + len(new))
    return is_seen or not was_read


def _beside_neighbour(words: Sequence[Word], tokens: slice) -> int:
    """The place next to the word that stands best for a token next to these."""
    best, place = 0.0, 0
    for at, word in enumerate(words):
        if word.is_solid:
            before, after = word.attention[: tokens.start][::-1], word.attention[tokens.stop :]
            for side, beside in (before, at + 1), (after, at):
                if (closeness := side @ _NEARNESS ** np.arange(len(side))) > best:
                    best, place = closeness, beside
    return place


def _order_alike_fields(words: list[Word], missing: Sequence[Slot]) -> None:
    """Where the model lost one of several equal fields, its order of them means nothing."""
    for field in {
        word.text for slot in missing for word in slot.words if word.span and word.span.numbered
    }:
        alike = [word for word in words if word.span and word.text == field]
        for word, span in zip(
            alike, sorted((w.span for w in alike), key=attrgetter("start")), strict=True
        ):
            word.span = span


def _each(wraps: Sequence[Wrap]) -> Iterator[Wrap]:
    for wrap in wraps:
        yield wrap
        yield from _each(wrap.inner)
