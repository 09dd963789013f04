import pytest

from jaxmt.text.casing import truecase
from jaxmt.text.normalize import normalize_source, simplify


@pytest.mark.parametrize(
    "text",
    [
        *("合著", "鲁迅著", "乾清宫", "萧乾了解", "什么", "瞭望", "他有著作", "鲁迅著的书"),
        *("老舍著", "李四等著", "王小波著长篇小说", "他的新著很好", "见微知著"),
    ],
)
def test_simplified_text_is_left_alone(text):
    assert simplify(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他看著我", "他看着我"),
        ("她穿著白衣", "她穿着白衣"),
        ("魯迅著", "鲁迅著"),
        ("乾杯", "干杯"),
        ("以後", "以后"),
        ("裡面", "里面"),
    ],
)
def test_traditional_text_is_told_by_one_character_or_by_its_use(text, expected):
    assert simplify(text) == expected


@pytest.mark.parametrize("text", ["10²", "1½杯", "①5个"])
def test_normalising_merges_no_values(text):
    assert normalize_source(text, chinese=True, keep_spaces=False) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I LIKE YOU.", "I like you."),
        ("YOU LIKE TOM, I'M NASA.", "You like Tom, I'm NASA."),
        ("You REALLY like IT in the US.", "You really like IT in the US."),
        ("Stop. YOU LIKE the FILE.", "Stop. You like the FILE."),
    ],
)
def test_shouted_words_take_their_ordinary_case_and_acronyms_stay(text, expected):
    known = {"like", "you", "really", "it", "us", "file", "FILE", "Tom"}
    assert truecase(text, known.__contains__) == expected
