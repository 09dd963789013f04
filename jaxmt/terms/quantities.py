"""What a number may stand for, given the words after it: 8折 is 20% off, and 72小时 three days."""

import re
from decimal import Decimal
from typing import NamedTuple

from jaxmt.text.numerals import Numeral

_EQUIVALENTS = {
    re.compile(" ?折"): lambda n: [n / 10, 1 - n / 10, n / 100, 1 - n / 100],
    re.compile(" ?成"): lambda n: [n / 10],
    re.compile(" ?个百分点| percentage point"): lambda n: [n / 100],
    re.compile(r" ?(?:[点點时時]|:[0-9]|[ap]\.?m\b|o'clock)"): lambda n: [n + 12],
    re.compile(" ?年代|(?<=0s)"): lambda n: [1900 + n, n % 100],
    re.compile("(?<=00s)"): lambda n: [n / 100 + 1],  # the century
    re.compile(" ?[个年天岁]?半| and a half"): lambda n: [n + Decimal("0.5")],
    re.compile(r"[kKmMbB]\b"): lambda n: [n.scaleb(power) for power in (3, 6, 9)],
    re.compile(" ?[毛角]"): lambda n: [10 * n, n / 10],
    re.compile(" dozen"): lambda n: [12 * n],
}
_SIZES: dict[str, dict[str, float]] = {
    "days": {
        "秒|second": 1 / 86400,
        "分钟|minute": 1 / 1440,
        "小时|hour": 1 / 24,
        "天|day": 1,
        "周|星期|week": 7,
        "个月|month": 30.4,
        "年|year": 365,
        "decade": 3650,
        "个世纪|century|centuries": 36500,
    },
    "metres": {
        "厘米|cm|centimeter|centimetre": 0.01,
        "英寸|inch|inches": 0.0254,
        "英尺|foot|feet": 0.3048,
        "米|m|meter|metre": 1,
        "里": 500,
        "公里|千米|km|kilometer|kilometre": 1000,
        "英里|mile": 1609,
    },
    "grams": {
        "克|g|gram": 1,
        "磅|pound|lb": 454,
        "斤": 500,
        "公斤|千克|kg|kilo|kilogram": 1000,
        "吨|ton|tonne": 10**6,
    },
    "hectares": {"亩": 1 / 15, "英亩|acre": 0.4047, "公顷|hectare": 1},
}
_UNITS = {
    name: (base, size)
    for base, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split("|")
}
_UNIT = re.compile(rf"[ -]?[多余]?个??({'|'.join(sorted(_UNITS, reverse=True))})s?(?![A-Za-z])")
_ROUNDING = 0.05  # of a converted amount


class Quantity(NamedTuple):
    """A number with a unit of time, length, weight or area."""

    value: float
    base: str
    size: float  # of the unit, in the base

    def converts_to(self, other: "Quantity") -> bool:
        """Whether the two are about the same amount, in different units."""
        amount = self.value * self.size
        return (
            self.base == other.base
            and self.size != other.size
            and abs(amount - other.value * other.size) <= _ROUNDING * amount
        )


def readings(text: str, numeral: Numeral) -> frozenset[Decimal]:
    """The numeral's value, and any others that a good translation may write for it."""
    others = (each for follows, each in _EQUIVALENTS.items() if follows.match(text, numeral.end))
    return frozenset([numeral.value, *(value for each in others for value in each(numeral.value))])


def quantity(text: str, end: int, value: Decimal) -> Quantity | None:
    """A value that is written up to `end`, with the unit that follows, if one does."""
    unit = _UNIT.match(text, end)
    return Quantity(float(value), *_UNITS[unit[1]]) if unit else None
