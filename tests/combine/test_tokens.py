import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.tokens import Detokeniser, tokenise


@given(st.text())
def test_tokens_hold_every_character_but_the_spaces(text):
    assert "".join("".join(tokenise(text, "word")).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "whole",
    [
        "https://example.com/a?b=1",
        "010-12345678",
        '<a href="x y">',
        "{name}",
        "%d",
        "1,000.5",
        "don’t",
        "me@example.com",
        "cafe\u0301",
        "👩\u200d🔬",
    ],
)
def test_addresses_numbers_and_placeholders_are_never_split(whole):
    assert tokenise(f"见{whole}。", "word") == ("见", whole, "。")


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (['He said, "go" (twice).', "We ran off"], 'We said, "ran" (off).'),
        (["It costs $5, sadly.", "Maybe 7 or 9%"], "Maybe $7, or 5%."),
        (["他用iPhone 13拍照。", "她有Pixel，很好"], "她用Pixel 13，拍照。"),
        (["well , it works .", "so he goes"], "so , he works ."),
    ],
)
def test_a_new_path_is_spaced_as_its_sources_are(sources, expected):
    assert Detokeniser(sources, "word").join(tokenise(expected, "word")) == expected


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
def test_a_new_name_is_cased_as_its_sources_are(case):
    assert Detokeniser([case("smith"), case("smyte")], "character").join(tuple("smyth")) == case(
        "smyth"
    )


@pytest.mark.parametrize(
    ("straight", "curly"),
    [
        ("\"It's the boys' 'best' day.\"", "“It’s the boys’ ‘best’ day.”"),
        ('他说"你好"。', "他说“你好”。"),
        ('<a href="x">it\'s</a> f("y")', '<a href="x">it’s</a> f("y")'),
        ('a 5\'11" man with a 9" nail', 'a 5\'11" man with a 9" nail'),
    ],
)
def test_quotation_marks_change_style_except_in_code_and_measures(straight, curly):
    assert QuoteStyle("curly", "curly").apply(straight) == curly
    assert QuoteStyle("straight", "straight").apply(curly) == straight


def test_a_style_is_adopted_only_from_enough_marks():
    assert QuoteStyle.of(['it’s "so"'] * 10) == QuoteStyle("curly", "straight")
    assert QuoteStyle.of(['it’s "so"'] * 9) == QuoteStyle()
