"""Putting a span that an output lacks among its words, by the attention that they gave it."""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np

from jaxmt.terms.segments import Slot
from jaxmt.terms.words import Word, set_apart
from jaxmt.text.script import HAN, has_han
from jaxmt.text.words import split_words, word_edges

_WORD = re.compile(rf"[{HAN}]+|[^\W{HAN}]+(?:['’.,:-][^\W{HAN}]+)*|\S")
ALIGNED = 0.5  # a word that gave a span this much of its attention is the model's attempt at it
_NEARNESS = 0.5  # what a source token counts for, beside one that is a step nearer
TRACE = 0.15  # with less than this from every word, a span's place is a guess


def split(run: Word) -> Iterator[Word]:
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


def mark_word_insides(words: list[Word]) -> None:
    """Note where a word of Chinese goes on past a span, as 一个 does past 一."""
    edges, at = word_edges("".join(" " * word.space + word.text for word in words), guess=True), 0
    for word in words:
        word.continues, at = at not in edges, at + word.space + len(word.text)


def insert(words: list[Word], new: list[Word], slot: Slot, tokens: slice) -> bool:
    """Put a missing span where the model attended to it, and say whether it did anywhere.

    It takes the place of the words that were written for it. Failing those, it goes beside the
    word that was written for its nearest neighbour in the source.
    """
    mass = np.array([0 if word.span else word.attention[tokens].sum() for word in words])
    is_seen = slot.is_in_text and mass.max(initial=0) >= TRACE
    first = stop = int(mass.argmax()) if is_seen else _beside_neighbour(words, tokens)
    while is_seen and stop < len(words) and mass[stop] >= ALIGNED:
        stop += 1
    while first and first < stop and mass[first - 1] >= ALIGNED:
        first -= 1
    if first and new[0].text == "1" and words[first - 1].text.lower() in ("a", "an"):
        first -= 1
    new[0].space = first < len(words) and words[first].space
    words[first:stop] = new
    set_apart(words, first, first + len(new))
    return is_seen or not slot.is_in_text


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


def order_alike_fields(words: list[Word], missing: Sequence[Slot]) -> None:
    """Where the model lost one of several equal fields, its order of them means nothing."""
    for field in {
        word.text for slot in missing for word in slot.words if word.span and word.span.numbered
    }:
        alike = [word for word in words if word.span and word.text == field]
        for word, span in zip(
            alike, sorted((w.span for w in alike), key=attrgetter("start")), strict=True
        ):
            word.span = span
