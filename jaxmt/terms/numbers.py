"""The numbers and dates of a Chinese or English source, with their forms in the other language."""

import re
from collections.abc import Iterator
from decimal import Decimal

from jaxmt.terms.spans import SPAN, Span
from jaxmt.text.numerals import (
    MONTH,
    MONTHS,
    Numeral,
    find_numerals,
    month_number,
    write_number,
    write_percentage,
)

_READ_BELOW = 100  # smaller whole numbers shape the grammar around them, so the model sees them
_CHECKED_ABOVE = 10  # smaller numbers in words are as often parts of other words, as in 一起

_DAY = r"(?P<day>[12][0-9]|3[01]|0?[1-9])(?![0-9])"
_YEAR = r"(?P<year>[12][0-9]{3})(?![0-9])"
_DATES = {
    "zh": [
        rf"(?<![0-9])(?:{_YEAR} ?年 ?)?(?P<month>1[0-2]|0?[1-9]) ?月"
        rf"(?: ?{_DAY} ?[日号號]|(?(year)份?|(?!)))"
    ],
    "en": [
        rf"(?P<month>{MONTH})\.? (?:{_DAY}(?:st|nd|rd|th)?\b(?![-–:%]|[.,][0-9]))?"
        rf"(?(day)(?:,? |(?=\W)|$)|)(?:{_YEAR})?(?<![ .])",
        rf"(?<![-–0-9]){_DAY}(?:st|nd|rd|th)? (?:of )?(?P<month>{MONTH})(?:,? {_YEAR})?",
    ],
}
_DATE_PATTERNS = {language: [*map(re.compile, each)] for language, each in _DATES.items()}
_HAS_DIGIT = re.compile("[0-9]")
_WHOLE = re.compile("[0-9]+(?:st|nd|rd|th)?")
_MONTH_FOLLOWS = re.compile(" ?月")
_MINUS = re.compile(rf"(?<![-−0-9A-Za-z)%{SPAN}-\uf8ff万亿年月日])[-−]$")
_IDENTIFIER = re.compile("[号码编话线口][是为:： ]{0,2}$")
_COUNTED = re.compile(
    " ?[多余]?[美欧日港英]?[元镑块人个名位本次例件条张只头台辆家户份字米吨公平亩]"
)
# What follows a number may let a good translation write another: 8折 is 20% off.
_EQUIVALENTS = {
    re.compile(" ?折"): lambda n: [n / 10, 1 - n / 10, n / 100, 1 - n / 100],
    re.compile(" off"): lambda n: [10 - 10 * n, 100 - 100 * n],
    re.compile(" ?成"): lambda n: [n / 10],
    re.compile(r" ?(?:[点點时時]|:[0-9]|[ap]\.?m\b|o'clock)"): lambda n: [n - 12, n + 12],
    re.compile(" ?年代|(?<=0s)"): lambda n: [1900 + n, n % 100],
    re.compile(" ?世纪 ?[0-9]0 ?年代"): lambda n: [100 * (n - 1) + 10 * k for k in range(10)],
    re.compile(" ?[个年天岁]?半| and a half"): lambda n: [n + Decimal("0.5")],
    re.compile(r"[kKmMbB]\b"): lambda n: [n.scaleb(power) for power in (3, 6, 9)],
    re.compile(" ?[斤里]"): lambda n: [n / 2],
}


def find_numbers(text: str, source: str, target: str) -> list[Span]:
    """A span for each number and date of a line, whose other spans are masked."""
    numbers = [
        _number(numeral, text, target)
        for numeral in find_numerals(text)
        if numeral.form != "words" or numeral.value > _CHECKED_ABOVE or numeral.is_percentage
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
    values = {value}
    for follows, equivalents in _EQUIVALENTS.items():
        if follows.match(text, end):
            values.update(equivalents(value))
    translation = _written(numeral, text, target)
    if form == "digits" and _MINUS.search(text[max(0, start - 2) : start]):
        start, translation = start - 1, f"-{translation}"
    is_small = value < _READ_BELOW and scale == 1 and _WHOLE.fullmatch(text, start, end)
    hidden = form == "digits" and len(values) == 1 and not is_small
    # The 00 of 10:00 may go unsaid, and so may the century of 20世纪90年代.
    optional = form != "digits" or text[start:end] == "00" or len(values) > 5
    return Span("number", start, end, translation, hidden, optional, frozenset(values))


def _written(numeral: Numeral, text: str, target: str) -> str:
    """A number as the target language writes it. A month's name alone is left to the model."""
    start, end, value, form, scale = numeral
    digits = text[start:end]
    if form == "month":
        return ""
    if target == "en" and value in range(1, 13) and _MONTH_FOLLOWS.match(text, end):
        return MONTHS[int(value) - 1]
    if numeral.is_percentage:
        return digits if digits.endswith("%") else write_percentage(value)
    if form == "words" or scale != 1:
        more = "over " * (target == "en" and not {"多", "余"}.isdisjoint(digits))
        return more + write_number(value, target)
    if target == "en" and digits.isdigit() and 4 < len(digits) < 10:
        is_amount = digits.endswith("00") or _COUNTED.match(text, end)
        if is_amount and not _IDENTIFIER.search(text[max(0, start - 3) : start]):
            return f"{value:,}"
    return digits.rstrip("stndrh")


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
        if index - first == sum(part is not None for part in date.groups()) > 1:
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
