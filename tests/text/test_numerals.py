from decimal import Decimal
from random import Random

import cn2an
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.text import numerals
from jaxmt.text.numerals import find_numerals, write_number


def values(text):
    return [numeral.value for numeral in find_numerals(text)]


@given(st.integers(0, 10**4) | st.integers(0, 10**12))
def test_chinese_numerals_have_the_value_that_cn2an_wrote(number):
    assert values(f"共{cn2an.an2cn(number)}个") == [number]


@given(st.decimals(0, 10**14, places=2), st.sampled_from(["zh", "en"]))
def test_a_written_number_reads_back_as_its_value(value, language):
    assert values(write_number(value, language)) == [value]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("三万五，两百五，1万5，一点五亿，二〇二四年", [35000, 250, 15000, 150_000_000, 2024]),
        ("三十多万，1.2万亿，百分之三点五", [300_000, 12 * 10**11, Decimal("0.035")]),
        ("几十个，二三十个，千万别，十几个", []),
        (
            "Twenty-five, a hundred and five, two million three hundred thousand",
            [25, 105, 2_300_000],
        ),
        ("the twenty-first, the 3rd, ten thirty, 1,234.5", [21, 3, 10, 30, Decimal("1234.5")]),
        ("10-15% of 2bn in March", [Decimal("0.1"), Decimal("0.15"), 2 * 10**9, 3]),
        ("half a million, millions, someone often", []),
    ],
)
def test_numbers_are_read_by_value_and_estimates_are_not(text, expected):
    assert values(text) == expected


def test_the_quick_look_for_numerals_misses_none_that_the_pattern_finds():
    words = "a the hundred Million bn Sept Jan June twentieth FIVE 十 百分之 两 万 点 . 7 猫 $ -"
    random = Random(0)
    for _ in range(3000):
        text = random.choice([" ", ""]).join(random.choices(words.split(), k=random.randint(1, 3)))
        assert len(numerals.find_numerals(text)) == len(numerals._NUMERAL.findall(text)), text
