import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.errors import UserError
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.glossary import Glossary
from jaxmt.terms.people import chinese_names, latin_names, pinyin_name
from jaxmt.text.script import has_han

TERMS = {
    "苏州": "Suzhou",
    "苏州大学": "Soochow University",
    "在苏": "?",
    "art": "艺术",
    "Apple": "苹果公司",
    "T恤": "T-shirt",
    "café": "咖啡馆",
    "example": "例子",
}


def applied(line, terms=TERMS):
    spans = SpanFinder.of("zh" if has_han(line) else "en", "xx")(
        line, Glossary.of(terms, "zh", "en").find(line)
    )
    for span in reversed([span for span in spans if span.kind == "term"]):
        line = f"{line[: span.start]}[{span.translation}]{line[span.end :]}"
    return line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("苏州有苏州大学。", "[Suzhou]有[Soochow University]。"),
        ("在苏州大学", "在[Soochow University]"),
        ("蘇州 大學 的ｔ恤", "[Soochow University] 的[T-shirt]"),
        ("Art starts with art.", "[艺术] starts with [艺术]."),
        ("A cafe\u0301, a cafe", "A [咖啡馆], a cafe"),
        ("Apple, APPLE, apple", "[苹果公司], [苹果公司], apple"),
        ("An example: www.example.com", "An [例子]: www.example.com"),
        ("Apples, examples, arts and _art", "[苹果公司], [例子], [艺术] and _art"),
        ("苏州市的苏州大学生", "[Suzhou]市的[Suzhou]大学生"),
    ],
)
def test_the_longest_whole_match_wins_in_any_script_width_and_spacing(line, expected):
    assert applied(line) == expected


@given(st.text("氅氍氇", max_size=20), st.sets(st.text("氅氍", min_size=1, max_size=3)))
def test_marking_loses_no_text_and_leaves_no_term_unmarked(line, terms):
    marked = applied(line, {term: term for term in terms})
    assert re.sub(r"[][]", "", marked) == line
    assert not any(term in re.sub(r"\[.*?\]", "|", marked) for term in terms)


@pytest.mark.parametrize(
    "text",
    [
        "苏州\tSuzhou\n苏州大学\tSoochow University\n",
        "苏州 → Suzhou\r\n\r\n苏州大学 → Soochow University",
        "English,Chinese,Note\nSuzhou,苏州,city\nSoochow University,苏州大学,\nSuzhou,蘇州,again",
    ],
)
def test_a_glossary_file_may_be_any_table(tmp_path, text):
    (tmp_path / "g").write_bytes(text.encode("gb18030"))
    assert applied("苏州大学，苏州", tmp_path / "g") == "[Soochow University]，[Suzhou]"


def test_of_a_terms_translations_the_first_is_used_with_a_notice(tmp_path, capsys):
    (tmp_path / "g.tsv").write_text("苏州\tSuzhou\t城市\n蘇州\tSoochow\n北京\tBeijing")
    assert applied("苏州", tmp_path / "g.tsv") == "[Suzhou]"
    assert "Soochow for 蘇州 on line 2" in capsys.readouterr().err


def test_a_term_with_no_translation_is_refused_with_its_line(tmp_path):
    (tmp_path / "g.tsv").write_text("苏州\tSuzhou\n上海\t\n北京\tBeijing")
    with pytest.raises(UserError, match="line 2, needs both"):
        Glossary.of(tmp_path / "g.tsv", "zh", "en")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("王伟", "Wang Wei"),
        ("李小龙", "Li Xiaolong"),
        ("欧阳修", "Ouyang Xiu"),
        ("曾国藩", "Zeng Guofan"),
        ("吕平安", "Lü Ping'an"),
        ("卜小明", "Bu Xiaoming"),
        ("李长林", "Li Changlin"),
    ],
)
def test_pinyin_follows_the_rules_for_personal_names(name, expected):
    assert pinyin_name(name) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("王偉是我的朋友。", ["Wang Wei"]),
        ("萧乾见了卜小明和李长林。", ["Xiao Qian", "Bu Xiaoming", "Li Changlin"]),
        ("王先生见了林肯。", ["Wang", "林肯"]),
        ("我认识约翰·史密斯的妈妈。", ["约翰·史密斯"]),
        ("汤姆给王子胡萝卜和毛巾。", []),
    ],
)
def test_chinese_names_are_told_from_words_and_from_foreign_names(line, expected):
    found = chinese_names(line, {"汤姆"}.__contains__, "汤姆林肯约翰史密斯")
    assert [each.pinyin or each.text for each in found] == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Ask Tom about Mr. O'Neil's dog.", ["O'Neil"]),
        ("Ask Tom Sawyer and Jean-Luc.", ["Tom Sawyer", "Jean-Luc"]),
        ("Suddenly José saw Quincy University.", ["José", "Quincy"]),
        ("I use DNA and an iPhone.", []),
    ],
)
def test_capitalised_words_that_the_corpus_lacks_are_names(line, expected):
    def knows(word):
        return word == "Tom" or word.lower() in ("ask", "university")

    assert [each.text for each in latin_names(line, knows)] == expected


def test_a_glossary_that_starts_with_an_acronym_keeps_it(tmp_path):
    rows = "WHO\tWorld Health Organization\n苏州\tSuzhou\n北京\tBeijing\n"
    (tmp_path / "terms.tsv").write_text(rows, encoding="utf-8")
    assert Glossary.of(tmp_path / "terms.tsv", "zh", "en").get("WHO") == "World Health Organization"
