"""The numbers and dates of a Chinese or English source, with their forms in the other language."""

import re
from collections.abc import Iterator
from decimal import Decimal
from string import ascii_lowercase

from jaxmt.terms.literals import TRANSLATED
from jaxmt.terms.quantities import quantity, readings
from jaxmt.terms.spans import SPAN, Span, masked
from jaxmt.text.numerals import (
    MONTH,
    MONTHS,
    ORDINAL_SUFFIX,
    Numeral,
    find_numerals,
    month_number,
    write_number,
    write_percentage,
)

_READ_BELOW = 100  # smaller whole numbers shape the grammar around them, so the model sees them
SURE_ABOVE = 10  # smaller numbers in words are as often parts of other words, as in 一起
NO_MINUTES = "00"  # of 10:00, which may go unsaid

_DAY = r"(?P<day>[12][0-9]|3[01]|0?[1-9])(?![0-9])"
_YEAR = r"(?P<year>[12][0-9]{3})(?![0-9])"
_DATES = {
    "zh": [
        rf"(?<![0-9])(?<![农阴]历)(?:{_YEAR} ?年 ?)?(?P<month>1[0-2]|0?[1-9]) ?月"
        rf"(?: ?{_DAY} ?[日号號]|(?(year)份?|(?!)))"
    ],
    "en": [
        rf"(?P<within>(?<=\b[Ii]n )|(?<=Long ))?+(?P<month>{MONTH})\.? "  # "in May 20 people died"
        rf"(?:(?(within)(?!)){_DAY}{ORDINAL_SUFFIX}?\b(?![-–:%]|[.,][0-9]))?"
        rf"(?(day)(?:,? |(?=\W)|$)|)(?:{_YEAR})?(?<![ .])",
        rf"(?<![-–0-9]){_DAY}{ORDINAL_SUFFIX}? (?:of )?(?P<month>{MONTH})(?:,? {_YEAR})?",
    ],
}
_DATE_PATTERNS = {language: [*map(re.compile, each)] for language, each in _DATES.items()}
_HAS_DIGIT = re.compile("[0-9]")
_WHOLE = re.compile(f"[0-9]+{ORDINAL_SUFFIX}?")
_MONTH_FOLLOWS = re.compile(" ?月")
_MINUS = re.compile(rf"(?<![-−0-9A-Za-z)%{SPAN}-\uf8ff万亿年月日])[-−]$")
_IDENTIFIER = re.compile("[号码编话线口单第][是为:： ]{0,2}$")
_COUNTED = re.compile(
    " ?[多余]?[美欧日港英]?[元镑块人个名位本次例件条张只头台辆家户份字米吨公平亩]"
)
_DECADE = re.compile("(?<![0-9])(1[0-9]|2[01]) ?世纪 ?([0-9]0) ?年代")
# These are not the values of their parts, and are left to the model.
_IDIOM = re.compile(
    "(?<![0-9.])(?:[12]米[0-9]{1,2}|[0-9]{1,2}块[0-9])(?![0-9.])|双十[一二]|十一(?=假|长假|黄金周|期间)"
    r"|(?i:\b(?:ten|eleven|twelve|\w+teen|twenty|fifty)[ -](?:ten|\w+teen|\w+ty)\b)"
    rf"|\b{TRANSLATED}"
)


def find_numbers(text: str, source: str, target: str) -> list[Span]:
    """A span for each number and date of a line, whose other spans are masked."""
    if not (numerals := find_numerals(text)):
        return []
    if idioms := [*_IDIOM.finditer(text), *_DECADE.finditer(text)]:
        found = (Span("number", *idiom.span(), "") for idiom in sorted(idioms, key=re.Match.start))
        decades = [_decade(match) for match in idioms if match.re is _DECADE]
        return decades + find_numbers(masked(text, found), source, target)
    numbers = [
        _number(numeral, text, target)
        for numeral in numerals
        if numeral.form != "words" or numeral.value > SURE_ABOVE or numeral.is_percentage
    ]
    if not (numbers and _HAS_DIGIT.search(text)):
        return [span for span in numbers if span.translation]
    dates = sorted(
        (match for pattern in _DATE_PATTERNS[source] for match in pattern.finditer(text)),
        key=re.Match.start,
    )
    return [span for span in _with_dates(numbers, dates, target) if span.translation]


def _number(numeral: Numeral, text: str, target: str) -> Span:
    start, end, value, form, scale = numeral
    values, translation = readings(text, numeral), _written(numeral, text, target)
    if form == "digits" and _MINUS.search(text[max(0, start - 2) : start]):
        start, translation = start - 1, f"-{translation}"
    is_small = value < _READ_BELOW and scale == 1 and _WHOLE.fullmatch(text, start, end)
    return Span(
        *("number", start, end, translation),
        hidden=form == "digits" and values == {value} and not is_small,
        optional=form != "digits" or text[start:end] == NO_MINUTES,
        values=values,
        quantity=quantity(text, end, value),
    )


def _decade(match: re.Match[str]) -> Span:
    """20世纪70年代, which is the 1970s or the 70s."""
    decade = Decimal(match[2])
    year = 100 * (int(match[1]) - 1) + decade
    return Span("number", *match.span(), f"{year}s", values=frozenset([year, decade]))


def _written(numeral: Numeral, text: str, target: str) -> str:
    """A number as the target language writes it. A month's name alone is left to the model."""
    start, end, value, form, scale = numeral
    digits = text[start:end]
    if form == "month":
        return ""
    if target == "en" and value in range(1, 13) and _MONTH_FOLLOWS.match(text, end):
        is_lunar = text.endswith(("农历", "阴历"), 0, start)
        return str(value) if is_lunar else MONTHS[int(value) - 1]
    if numeral.is_percentage:
        return digits if digits.endswith("%") else write_percentage(value)
    if form == "words" or scale != 1:
        more = "over " * (target == "en" and not {"多", "余"}.isdisjoint(digits))
        return more + write_number(value, target)
    if target == "en" and digits.isdigit() and 4 < len(digits) < 10:
        is_amount = digits.endswith("000") or _COUNTED.match(text, end)
        if is_amount and not _IDENTIFIER.search(text[max(0, start - 3) : start]):
            return f"{value:,}"
    return digits.rstrip(ascii_lowercase)


def _with_dates(numbers: list[Span], dates: list[re.Match[str]], target: str) -> Iterator[Span]:
    """The numbers, with those of each date gathered into one span."""
    index = 0
    for date in dates:
        while index < len(numbers) and numbers[index].start < date.start():
            yield numbers[index]
            index += 1
        first = index
        while index < len(numbers) and numbers[index].end <= date.end():
            index += 1
        if index - first == sum(map(bool, date.groups())) > 1:
            parts = tuple(span for span in numbers[first:index] if span.translation)
            yield Span("number", *date.span(), _date(date, target), parts=parts)
        else:
            yield from numbers[first:index]
    yield from numbers[index:]


def _date(date: re.Match[str], target: str) -> str:
    year, day = date["year"], date["day"] and Decimal(date["day"])
    if target == "zh":
        month = f"{month_number(date['month'])}月"
        return "".join([f"{year}年" if year else "", month, f"{day}日" if day else ""])
    month = MONTHS[int(date["month"]) - 1]
    return f"{month} {day}, {year}" if day and year else f"{month} {day or year}"
