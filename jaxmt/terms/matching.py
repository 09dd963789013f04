"""Where a translation holds a source's spans: by value for numbers, and else by spelling."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property

from jaxmt.terms.numbers import SURE_ABOVE
from jaxmt.terms.quantities import quantity, readings
from jaxmt.terms.spans import REST, Span
from jaxmt.text.normalize import fold
from jaxmt.text.numerals import MONTHS, Numeral, find_numerals
from jaxmt.text.script import has_han

Place = tuple[int, int]

_IMPLYING = {
    Decimal(value): re.compile(rf"\b(?:{english})\b|{chinese}", re.IGNORECASE)
    for value, english, chinese in [
        ("0", "no|none|nil", "[无没]"),
        ("0.5", "half", "半"),
        ("1", "once|single|each|per|doubled", "[每单首]"),
        ("2", "twice|both|doubled?|couple|pair|tripled", "[双俩]"),
        ("4", "quarters?", "季度"),
        ("12", "dozen|noon|midnight", "一打|正午|午夜"),
        ("15", "quarter", "一刻"),
        ("30", "half", "半"),
    ]
}
_ARTICLE = re.compile(r"\ban?\b", re.IGNORECASE)
_NEGATIVE = re.compile("[-−–负]|零下|minus|negative|below", re.IGNORECASE)
# The digits of COVID-19, km2 or 20:00, and a decade's century, need no source of their own.
_NO_NUMBER = re.compile(r"(?<=[A-Za-z])|(?<=[A-Z]-)|(?<=:)00|[0-9]+世纪[0-9]0年代")
_ENDING = re.compile(r"(?:e?s|e?d|ing)\b")


class Matcher:
    """Finds spans in one translation. No stretch of it counts for two."""

    def __init__(self, text: str) -> None:
        self._text, self._taken = text, bytearray(len(text))

    def find_all(self, spans: Sequence[Span]) -> dict[Span, Place]:
        """The place of each span that is there. Longer ones go first, since they hold shorter."""
        ordered = sorted(spans, key=lambda span: (bool(span.values), -len(span.translation)))
        places = self._find(ordered, self._exactly)
        return places | self._find([span for span in ordered if span not in places], self._loosely)

    def find_converted(self, spans: Sequence[Span]) -> dict[Span, Place]:
        """The place of each amount that is there in another unit, as "a decade" is for 10年."""
        return self._find(spans, self._converted)

    def find_implied(self, spans: Sequence[Span]) -> dict[Span, Place]:
        """The place of each number that another word implies, as "once" does 1, and "both" 2."""
        return self._find(spans, self._implied)

    def take(self, start: int, end: int) -> None:
        self._taken[start:end] = b"\1" * (end - start)

    def is_free(self, start: int, end: int) -> bool:
        return not any(self._taken[start:end])

    def free_numerals(self) -> list[Numeral]:
        """The numbers that stand for no span yet."""
        return [each for each in self._numerals if self.is_free(each.start, each.end)]

    def strays(self) -> list[Numeral]:
        """Those that surely are numbers, as "one", the 三 of 三明治 or the 20 of G20 may not be."""
        return [each for each in self.free_numerals() if self._is_a_number(each)]

    def _is_a_number(self, numeral: Numeral) -> bool:
        start = numeral.start
        if numeral.form == "words":
            return numeral.value > (SURE_ABOVE if has_han(self._text[start]) else 2)
        return not _NO_NUMBER.match(self._text, start)

    @cached_property
    def _numerals(self) -> list[Numeral]:
        free = (REST if taken else own for own, taken in zip(self._text, self._taken, strict=True))
        return find_numerals("".join(free))

    @cached_property
    def _squeezed(self) -> tuple[str, list[int]]:
        """The text without case, width or spaces, and where each of its characters came from."""
        origins = [at for at, character in enumerate(self._text) if not character.isspace()]
        return fold("".join(self._text.split())), origins

    def _find(
        self, spans: Sequence[Span], find: Callable[[Span], Place | None]
    ) -> dict[Span, Place]:
        places = {}
        for span in spans:
            if place := find(span):
                places[span] = place
                self.take(*place)
        return places

    def _implied(self, span: Span) -> Place | None:
        patterns = (_IMPLYING[value] for value in span.values & _IMPLYING.keys())
        found = (word.span() for each in patterns for word in each.finditer(self._text))
        return next((place for place in found if self.is_free(*place)), None)

    def _exactly(self, span: Span) -> Place | None:
        if span.values:
            found = (each for each in self.free_numerals() if self._has_value(each, span))
            return next(((each.start, each.end) for each in found), None)
        for spelling in filter(None, [span.numbered, span.translation]):
            at = -1
            while (at := self._text.find(spelling, at + 1)) >= 0:
                if self._holds(at, at + len(spelling), span):
                    return at, at + len(spelling)
        return None

    def _loosely(self, span: Span) -> Place | None:
        if span.values:
            return None
        (text, origins), spelling, at = self._squeezed, fold("".join(span.translation.split())), -1
        while len(spelling) > 1 and (at := text.find(spelling, at + 1)) >= 0:
            if self._holds(*(place := (origins[at], origins[at + len(spelling) - 1] + 1)), span):
                return place
        return None

    def _has_value(self, numeral: Numeral, span: Span) -> bool:
        """Whether a numeral says what a span does. March is not three months, nor 5 minus five."""
        return (
            not span.values.isdisjoint(readings(self._text, numeral))
            and (numeral.form != "month" or span.translation in MONTHS)
            and (span.translation[0] != "-" or _NEGATIVE.search(self._text) is not None)
        )

    def _converted(self, span: Span) -> Place | None:
        if not span.quantity:
            return None
        written = [(each.start, each.end, each.value) for each in self.free_numerals()]
        written += [(*each.span(), Decimal(1)) for each in _ARTICLE.finditer(self._text)]
        for start, end, value in written:
            found = quantity(self._text, end, value)
            if found and span.quantity.converts_to(found) and self.is_free(start, end):
                return start, end
        return None

    def _holds(self, start: int, end: int, span: Span) -> bool:
        """Whether a stretch is not taken, and is no mere part of a longer word or option."""
        text = self._text
        if not self.is_free(start, end):
            return False
        starts_inside = start and _joins(text[start - 1]) and _joins(text[start])
        ends_inside = end < len(text) and _joins(text[end - 1]) and _joins(text[end])
        may_go_on = span.kind == "format" or (span.kind != "code" and _ENDING.match(text, end))
        return not starts_inside and (not ends_inside or bool(may_go_on))


def _joins(character: str) -> bool:
    return character.isascii() and (character.isalnum() or character == "_")
