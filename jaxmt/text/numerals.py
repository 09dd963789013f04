"""Reading numbers by value, in digits or in Chinese or English words, and writing them again."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, NamedTuple

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
MONTH = rf"\b(?:{'|'.join(MONTHS)})\b|\b(?:{'|'.join(name[:3] for name in MONTHS)}|Sept)\b"
ORDINAL_SUFFIX = "(?:st|nd|rd|th)"

_STEMS = "thir", "four", "fif", "six", "seven", "eigh", "nine"
_BELOW_TWENTY = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", *(f"{stem}teen" for stem in _STEMS)),
)
_TENS = "twenty", *(f"{stem}ty".replace("four", "for") for stem in _STEMS)
_ENGLISH = {word: value for value, word in enumerate(_BELOW_TWENTY)}
_ENGLISH |= {word: 20 + 10 * index for index, word in enumerate(_TENS)}
_ENGLISH |= {re.sub("y$", "ie", word) + "th": value for word, value in _ENGLISH.items()}
_ENGLISH |= {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9}
_ENGLISH |= {"twelfth": 12}
_CHINESE = {han: value for value, han in enumerate("零一二三四五六七八九")}
_CHINESE |= {"〇": 0, "两": 2, "兩": 2}
_MULTIPLIERS = {"十": 10, "百": 100, "千": 1000, "hundred": 100}
_SCALES = {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8, "thousand": 10**3}
_SCALES |= {"million": 10**6, "billion": 10**9, "bn": 10**9, "trillion": 10**12}
_SCALES |= {"k": 10**3, "m": 10**6, "b": 10**9}  # after an amount of money


def _english(values: range) -> str:
    words = (word for word, value in _ENGLISH.items() if value in values)
    return rf"(?:{'|'.join(words)})\b"


_GROUPED = r"[0-9]{1,3}(?:(?:,[0-9]{3}){1,6}|(?:\s[0-9]{3}){1,6})(?![0-9])"
_DIGITS = rf"(?:(?:{_GROUPED}|[0-9]{{1,24}})(?:\.[0-9]{{1,24}})?|(?<= )\.[0-9]{{1,24}})"
_HAN_DIGIT = f"[{''.join(_CHINESE)}]"
# 千克 is a kilogram, 百分 a percentage and 万圣节 a feast.
_HAN_MULTIPLIER = "(?:十|百(?![分货度科])|千(?![克米瓦卡赫焦伏帕兆]|字节))"
_HAN_SCALE = "[多余]?[万萬亿億]{1,2}(?!圣节|达广场|达集团)"
_SCALE = r"(?:thousand|million|billion|trillion|bn)\b"
_SMALL = f"(?:{_english(range(20, 100))}(?:[ -]{_english(range(1, 10))})?|{_english(range(20))})"
_LARGE = rf"(?:hundred\b(?:(?: and)? {_SMALL})?|{_SCALE}(?: {_SMALL})?)"

_IN_DIGITS = (
    rf"(?<![0-9])(?P<money>(?<=[$€£¥]))?(?P<digits>{_DIGITS})(?![0-9])"
    rf"(?: ?(?:[多余]?{_HAN_MULTIPLIER}?{_HAN_SCALE}|(?!十){_HAN_MULTIPLIER})"
    "(?:(?<=[亿億])[0-9]{1,4}[千百]?[万萬]|(?<=[万萬])[0-9]{1,4}[千百]?(?![0-9.万亿年月%]))?"
    rf"|(?i:(?: hundred\b)?[ -]?{_SCALE}| hundred\b|(?(money)[kmb]\b|(?!)))"
    rf"|(?:{ORDINAL_SUFFIX}|(?<=0)s)(?![A-Za-z]))?"
)
# Estimates such as 几十, 二三十 and "half a million" have no one value, and do not match.
_IN_CHINESE = (
    f"(?=十|{_HAN_DIGIT})(?<![几数幾數十百千万萬亿億])(?<!{_HAN_DIGIT})"
    f"(?>[一二]{_HAN_DIGIT}{{3}}(?=年(?!级))|(?:(?:{_HAN_DIGIT}?{_HAN_MULTIPLIER}"
    f"|{_HAN_DIGIT}?(?:点{_HAN_DIGIT}{{1,4}})?{_HAN_SCALE})零?){{1,16}}{_HAN_DIGIT}?|{_HAN_DIGIT})"
    f"(?(chinese_percent)(?:点{_HAN_DIGIT}{{1,4}})?)(?!{_HAN_DIGIT}|[几幾])"
)
_IN_ENGLISH = (
    rf"(?i:\b(?<!point )(?:{_SMALL}|(?<=\ba )(?<!(?:lf|of) a ){_LARGE})(?:[ -]{_LARGE}){{0,6}})"
)
_NUMERAL = re.compile(
    rf"(?=[.0-9十百{''.join(_CHINESE)}]|\b[A-Za-z])(?P<chinese_percent>百分之 ?)?"
    f"(?P<number>{_IN_DIGITS}|{_IN_CHINESE}|{_IN_ENGLISH}|(?P<month>{MONTH}))"
    r"(?P<percent> ?[%％](?![A-Za-z])| per ?cent\b)?"
)
# Every numeral holds one of these, which take far less time to look for.
_DIGIT, _LETTERS = re.compile(f"[0-9十百{''.join(_CHINESE)}]"), re.compile("[a-z]+")
_NUMERAL_WORDS = {*_ENGLISH, "hundred", *(scale for scale in _SCALES if len(scale) > 1), "sept"}
_NUMERAL_WORDS |= {name.lower()[:length] for name in MONTHS for length in (3, None)}
NUMBER_WORD = re.compile(
    rf"[{''.join(_CHINESE)}十百千万亿半双刻]|\b[IVX]{{2,}}\b|{MONTH}"
    rf"|(?i:\b(?:{'|'.join(_ENGLISH)}|hundred|thousand|\w+illion|half|quarter|dozen|decade)s?\b)"
)
"""A word that a translation may write in digits, whether or not it can be read by value."""
_TOKEN = re.compile(r"[0-9.]+|[a-z]+|\S")
_SEPARATOR = re.compile(r"(?<=[0-9])[,\s](?=[0-9])")
_RANGE = re.compile(" ?(?:[-–—~～至到]|to|or) ?")
_WIDEST_RANGE = 20  # times its start; "5 to 300 million" may well start at five


class Numeral(NamedTuple):
    """A number as a text writes it, with any scale word, ordinal suffix or percent sign."""

    start: int
    end: int
    value: Decimal  # 0.15 for 15%
    form: Literal["digits", "words", "month"]
    scale: Decimal = Decimal(1)  # the value over what the digits say: 10,000 for 3万

    @property
    def is_percentage(self) -> bool:
        return self.scale < 1


def find_numerals(text: str) -> list[Numeral]:
    """The numbers of a Chinese or English text, in order. A month's name counts as its number."""
    numerals: list[Numeral] = []
    if not _DIGIT.search(text) and _NUMERAL_WORDS.isdisjoint(_LETTERS.findall(text.lower())):
        return numerals
    for match in _NUMERAL.finditer(text):
        numeral = _read(match)
        if numerals and _shares_scale(first := numerals[-1], numeral, text):
            numerals[-1] = first._replace(value=first.value * numeral.scale, scale=numeral.scale)
        numerals.append(numeral)
    return numerals


def month_number(name: str) -> int:
    """From 1, for a month's English name or its abbreviation."""
    return 1 + [month[:3] for month in MONTHS].index(name[:3])


def write_number(value: Decimal, language: str) -> str:
    """A value as the language usually writes it: 3.5 million, 350万 or 35,000."""
    names = ("亿", "万") if language == "zh" else ("trillion", "billion", "million")
    for name in names:
        if value >= _SCALES[name]:
            return _plain(value / _SCALES[name]) + " " * (language != "zh") + name
    return _plain(value, grouped=language != "zh" and value >= 1000)


def write_percentage(value: Decimal) -> str:
    return f"{_plain(100 * value)}%"


def ordinal_suffix(number: int) -> str:
    endings = {} if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}
    return endings.get(number % 10, "th")


def _plain(value: Decimal, grouped: bool = False) -> str:
    return format(value.normalize(), ",f" if grouped else "f")


def _read(match: re.Match[str]) -> Numeral:
    if match["month"]:
        return Numeral(*match.span("month"), Decimal(month_number(match["month"])), "month")
    value = _value(_TOKEN.findall(_SEPARATOR.sub("", match["number"].lower())))
    digits = Decimal(_SEPARATOR.sub("", match["digits"])) if match["digits"] else value
    scale = value / digits if digits else Decimal(1)
    if match["percent"] or match["chinese_percent"]:
        value, scale = value / 100, Decimal("0.01")
    return Numeral(*match.span(), value, "digits" if match["digits"] else "words", scale)


def _value(tokens: Iterable[str]) -> Decimal:
    """Add up digits and words, which Chinese and English combine in the same way."""
    total = group = units = Decimal(0)  # above the last scale word, below it, and the last digits
    unit = largest = 0  # the last multiplier or scale, and the largest scale
    decimal_place, previous = Decimal(0), ""
    for token in tokens:
        if token in _MULTIPLIERS:
            unit = _MULTIPLIERS[token]
            group, units = group + (units or 1) * unit, Decimal(0)
        elif token in _SCALES:
            unit, below = _SCALES[token], (group + units if total else group + units or 1)
            total = (total + below) * unit if unit > largest else total + below * unit
            group, units, largest = Decimal(0), Decimal(0), max(unit, largest)
            decimal_place = Decimal(0)
        elif token == "点":
            decimal_place = Decimal(1)
        elif decimal_place:
            decimal_place /= 10
            units += decimal_place * _CHINESE[token]
        elif token in _CHINESE:
            units = 10 * units + _CHINESE[token]
            unit *= token != "零"
        elif token in _ENGLISH:
            units, unit = units + _ENGLISH[token], 0
        elif token[-1].isdigit():
            units = Decimal(token)
        previous = token
    if unit > 10 and len(previous) == 1:  # 三万五 is short for 三万五千
        units *= unit // 10
    return total + group + units


def _shares_scale(first: Numeral, second: Numeral, text: str) -> bool:
    """Whether the two form a range that names its scale once, as "3 to 5 million" does."""
    return (
        first.form == second.form == "digits"
        and first.scale == 1 != second.scale
        and first.value < second.value / second.scale
        and (second.is_percentage or second.value / second.scale <= _WIDEST_RANGE * first.value)
        and _RANGE.fullmatch(text, first.end, second.start) is not None
    )
