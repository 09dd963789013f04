import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.sentences import best_cut, sentence_ends
from jaxmt.terms.spans import masked
from jaxmt.terms.tags import best_run
from jaxmt.terms.training_pairs import protect_pair
from jaxmt.text.vocabulary import PLACEHOLDERS

A, B = PLACEHOLDERS[:2]
CHINESE, ENGLISH = SpanFinder.of("zh", "en"), SpanFinder.of("en", "zh")
CODE = [
    *("https://example.com/a?b=1", "www.example.com/北京/x", "li@example.com", "010-12345678"),
    *(
        "A12345",
        ".NET",
        "Ctrl+C",
        "+86 138 0000 0000",
        "foo_bar()",
        "os.path.join",
        "std::vector",
        "~/.bashrc",
        "src\\lib\\new.c",
        "src/main.c",
        ".gitignore",
    ),
    *("--file=FILE", "-a", "${HOME}", "{{ name }}", "{0:>10}", "%(name)s", "%2$s", "%PATH%"),
    *(
        "&amp;",
        "<br/>",
        "``x = 1``",
        ":func:`a b <c>`",
        "<code>a b</code>",
        "007",
        "1.2.3",
        "👨‍👩‍👧",
        A,
    ),
]


def found(line, finder):
    return [line[span.start : span.end] for span in finder(line)]


@pytest.mark.parametrize("span", CODE)
def test_code_is_found_whole_in_either_language(span):
    assert found(f"请看{span}。", CHINESE) == found(f"（{span}）", CHINESE) == [span]
    assert found(f"See {span}.", ENGLISH) == found(f"Use ({span}) now", ENGLISH) == [span]


@pytest.mark.parametrize(
    "line",
    [
        "a < b > c and/or d",
        "It is well-known, e.g. in the U.S. at noon--or so.",
        "McDonald said {this is prose}.",
        "Use `this' and `that' too.",
        "E_xit or _File",
        "NASA has one or two.",
        "The U.S.-China talks on COVID-19 and CO2 at the G20 had LeBron.",
    ],
)
def test_english_prose_is_left_to_the_model(line):
    assert found(line, ENGLISH) == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("见https://example.com/a?b=1吧。", ["https://example.com/a?b=1"]),
        ("访问https://example.com/了解详情", ["https://example.com/"]),
        ("在https://a.org/wiki/北京查看", ["https://a.org/wiki/北京"]),
        ("打开/home/用户/报告.txt看看", ["/home/用户/报告.txt"]),
        ("我们去唱卡拉OK，千万别十分激动", []),
    ],
)
def test_chinese_belongs_to_an_address_only_where_it_names_a_part_of_it(line, expected):
    assert found(line, CHINESE) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("3万", ["30,000"]),
        ("1亿2000万", ["120 million"]),
        ("300多万人", ["over 3 million"]),
        ("30至50万", ["300,000", "500,000"]),
        ("5千克", ["5"]),
        ("12345人，邮编100080，电话13812345678", ["12,345", "100080", "13812345678"]),
        ("是-5度", ["-5"]),
        ("2024年3月，11月29日，3月", ["March 2024", "November 29", "March"]),
        ("百分之十五", ["15%"]),
        ("500万科研经费，1.5-2万元", ["5 million", "15,000", "20,000"]),
        ("从5到300万，订单12300，第10000号", ["5", "3 million", "12300", "10000"]),
        ("20世纪70年代的农历8月15日，三四五六年级", ["1970s", "8", "15"]),
    ],
)
def test_a_chinese_number_takes_its_usual_english_form(line, expected):
    assert [span.translation for span in CHINESE(line)] == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("3 to 5 million", ["300万", "500万"]),
        ("$1.2 trillion, 15 percent", ["12000亿", "15%"]),
        ("on 5 March 2024, Jan. 2nd or in May 2020", ["2024年3月5日", "1月2日", "2020年5月"]),
        ("May I? It was in March.", []),
        ("In May 20 men took $5m, 5 hundred or .5 of it", ["20", "500万", "500", ".5"]),
    ],
)
def test_an_english_number_takes_its_usual_chinese_form(line, expected):
    assert [span.translation for span in ENGLISH(line)] == expected


def test_other_languages_only_copy_long_numbers():
    assert found("Es kostet 3,5 oder 123456 Euro", SpanFinder.of("de", "en")) == ["123456"]


@given(st.lists(st.sampled_from([*CODE, *"好 .\n\t1万%<>{}`*[]()-", "a", "**", "<b>", "</b>"])))
def test_spans_never_overlap_and_pairs_of_tags_nest(pieces):
    for finder in CHINESE, ENGLISH:
        spans = finder("".join(pieces))
        edges = [edge for span in spans for edge in (span.start, span.end)]
        depths = np.cumsum([0, *((span.kind == "open") - (span.kind == "close") for span in spans)])
        assert edges == sorted(edges)
        assert depths.min() == depths[-1] == 0


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (
            ("用{a}把{c}给{b}", "Give {b} it with {a}"),
            (f"用{A}把{{c}}给{B}", f"Give {B} it with {A}"),
        ),
        (("花了3.5亿元", "It cost 350 million"), (f"花了{A}元", f"It cost {A}")),
        (("有3个iphone", "three iPhone"), (f"有3个{A}", f"three {A}")),
        (("把%s改为%s", "Make %2$s of %1$s"), (f"把{A}改为{B}", f"Make {B} of {A}")),
        (("<b>保存</b>文件", "<b>Save</b> it"), ("保存文件", "Save it")),
    ],
)
def test_a_training_pair_hides_what_its_target_keeps(pair, expected):
    assert protect_pair(*pair, CHINESE) == expected


def test_a_training_pair_may_hold_any_number_of_spans():
    fields = [f"{{f{index}}}" for index in range(11)]
    source, target = protect_pair("和".join(fields), " and ".join(fields), CHINESE)
    assert source.split("和") == target.split(" and ") == [*PLACEHOLDERS, *PLACEHOLDERS[:3]]


@pytest.mark.parametrize(
    "sentences",
    [
        ["他来了。", "她说：“走吧！”", "价格是3.5元。"],
        ["他来了。", "【注意】她走了。", "😀她走了。"],
        ["他来了.", "她走了."],
        ["它重3.5公斤。", "真的吗？！", "是的"],
        ["“好。走吧。”他说。", "一句“加油！”让他笑了。", "见https://example.com/a?b=1吧。"],
        ["Gen. Park met Sen. Ray. ", "See Fig. 3 of Acme Inc. Europe. ", "No. 5 is it. ", "Go."],
        ["Mr. Li met J. Smith in the U.S. Army. ", "It cost $3.5 million! ", "Why? ", "``x`` is."],
        ['He said "Go! Now!" and left. ', "Yes."],
        ["……"],
        ["<p>好。</p>", "<p>Go <b>on.</b></p>", "<p>Stop.</p>"],
    ],
)
def test_lines_are_cut_at_sentence_ends_only(sentences):
    line = "".join(sentences)
    finder = CHINESE if sentences[0][0] >= "一" else ENGLISH
    literal = [span for span in finder(line) if span.kind != "word"]
    ends = sentence_ends(masked(line, literal), finder.source)
    assert [*ends, len(line)] == np.cumsum([*map(len, sentences)]).tolist()


@given(st.lists(st.sampled_from(["好", "word ", "。", "，", "{name}", "“", "”"]), min_size=2))
def test_a_long_sentence_is_cut_outside_its_spans(pieces):
    line = "".join(pieces)
    spans = CHINESE(line)
    cut = best_cut(masked(line, spans))
    assert 0 < cut < len(line)
    assert not any(span.start < cut < span.end for span in spans)


@given(st.lists(st.integers(0, 8), min_size=1, max_size=8))
def test_the_best_run_is_the_one_that_most_exceeds_half_the_peak(shares):
    def gain(start, stop):
        return sum(share - max(shares) / 2 for share in shares[start:stop])

    runs = [(start, stop) for stop in range(len(shares) + 1) for start in range(stop)]
    assert best_run(np.array(shares)) in runs
    assert gain(*best_run(np.array(shares))) == max(gain(*run) for run in runs)
