"""What a translation must keep, through each interface, with placeholders and without."""

import re
from collections import Counter
from random import Random
from xml.etree import ElementTree

import pytest
from fastapi.testclient import TestClient
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import jaxmt
from jaxmt.inference.translator import Translator
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.repair import Draft
from jaxmt.terms.segments import make_segment
from jaxmt.text.vocabulary import PLACEHOLDERS
from tests import stand_in

COPIED = ["1", "3.14", "---", "***", "©", "OK", "Hello, world.", "00:00:01,000 --> 00:00:03,500"]
LITERALS = [
    *("iPhone", "NASA", "config.yaml", "v2.1.3", "https://zh.example.org/wiki/北京", "example.com"),
    *(
        "HTTPS://EXAMPLE.COM/A",
        "/etc/wgetrc",
        "--force",
        "`ls -l`",
        "%m",
        "%c",
        "%X",
        "%zu",
        "%.*s",
    ),
    *("%-*s", "%jd", "%%", "%1", "{user-name}", "{count, plural, one {# 本} other {# 本}}"),
    *("010-12345678", "li@example.com", "10²", "1½", "C:\\Users\\a.txt", "$HOME", "<x2/>"),
]
FROM_CHINESE = {
    "他住在308号房间。": "he live-in 308 room.",
    "服用250毫克。": "take 250 mg.",
    "服用２５毫克。": "take 25 mg.",
    "我花了392.68万元。": "I spent 3.9268 million yuan.",
    "共3.5亿元。": "total 350 million yuan.",
    "我有10000本书。": "I have 10,000 books.",
    "我有1本书。": "I have 1 books.",
    "涨了15%。": "rose 15%.",
    "看第3章。": "see number 3 chapter.",
    "2024年3月5日": "March 5, 2024",
    **{line: line for line in COPIED},
    **{f"我喜欢{each}和猫。": f"I like {each} and cats." for each in LITERALS},
    **{f"我喜欢{each}和猫。": f"I like {each} and cats." for each in ("⭐", "⏰", "▶️", "1️⃣")},
    "①我有5本书": "① I have 5 books",
    "    你好。": "    hello.",
    "你好\t再见": "hello\tgoodbye",
    "你好   再见 ": "hello   goodbye ",
    "你好。\n\n我喜欢猫。": "hello.\n\nI like cats.",
    "打开%s\n": "open %s\n",
    "打开%s\\n": "open %s\\n",
    **{f"{mark}我喜欢猫": f"{mark}I like cats" for mark in ("## ", "- ", "1. ", "  > - [x] ")},
    "我喜\u200b欢猫\u00ad。": "I like cats.",
    "是鲁迅著。是合著。是乾清宫。": "is by-Lu-Xun. is co-written. is palace.",
    "他来了。她说：“走吧！”价格是3.5元。": "he came. she says: “ go! ” price 3.5 yuan.",
    "他来了.她走了.": "he came. she left.",
    "他来了。OK。她走了。": "he came. OK. she left.",
    "他来了。😀她走了。": "he came. 😀 she left.",
    "我喜欢<b>猫</b>和**狗**。": "I like <b>cats</b> and **dogs**.",
    "我有" + "a1和" * 20: "I have " + "a1 and " * 19 + "a1 and",
    # With a glossary, in which 和服 is a kimono and 苏州 is Suzhou.
    "产品和服务": "product and service",
    "他和服务员说话": "he and waiter talks",
    "我喜欢和服。": "I like kimono.",
    "和服是产品。": "Kimono is product.",
    "我喜欢苏\u200b州。": "I like Suzhou.",
}
FROM_ENGLISH = {
    "wait 300 seconds": "等待300秒",
    "spent 3.5 million yuan": "花了350万元",
    "spent 2 billion yuan": "花了20亿元",
    "March 5, 2024": "2024年3月5日",
    "cannot open %s\n": "无法打开%s\n",
    "你好": "你好",
    "I LIKE YOU.": "我喜欢你。",
    "<b>save</b> file": "<b>保存</b>文档",
    "  -f, --force    open": "  -f, --force    打开",
    # With a glossary, in which a file is 文档 and a disk 磁盘.
    "use --file=FILE and /etc/file/x": "用--file=FILE和/etc/file/x",
    "open files": "打开文档",
    "open disk file": "打开磁盘文档",
}
GLOSSARIES = {"zh": "和服\tkimono\n苏州\tSuzhou\n", "en": "file\t文档\ndisk\t磁盘\n"}


def in_python(folder, glossary, lines, command):
    return jaxmt.load(folder, glossary=glossary).translate(lines)


def by_command(folder, glossary, lines, command):
    result = command("translate", folder, "--glossary", glossary, stdin="\n".join([*lines, ""]))
    return result.stdout.split("\n")[:-1]


def over_http(folder, glossary, lines, command):
    with TestClient(jaxmt.create_app(jaxmt.load(folder, glossary=glossary))) as client:
        results = client.post("/translate", json={"lines": lines}).json()["results"]
    return [result["text"] for result in results]


@pytest.mark.parametrize("interface", [in_python, by_command, over_http])
@pytest.mark.parametrize("placeholders", [True, False])
@pytest.mark.parametrize(("source", "rows"), [("zh", FROM_CHINESE), ("en", FROM_ENGLISH)])
def test_numbers_names_code_and_layout_are_kept(
    source, rows, placeholders, interface, command, monkeypatch, tmp_path
):
    stand_in.install(monkeypatch, source)
    stand_in.model(source, placeholders).save(tmp_path / "model")
    (tmp_path / "terms.tsv").write_text(GLOSSARIES[source], "utf-8")
    rows = {k: v for k, v in rows.items() if interface is not by_command or "\n" not in k}

    texts = interface(tmp_path / "model", tmp_path / "terms.tsv", [*rows], command)

    assert dict(zip(rows, texts, strict=True)) == rows


def translator(monkeypatch, source="zh", variants=lambda words: [words], **options):
    stand_in.install(monkeypatch, source, variants)
    settings = {key: options.pop(key) for key in ("placeholders", "spaces_latin") if key in options}
    return Translator([stand_in.model(source, **settings)], **options)


def backwards(words):
    return [words[::-1]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("read block %u at file %s", "%2$s文件在%1$u块读取"),
        ("read %.*s at %d\tand %s", "%3$d在%2$.*1$s读取\t%4$s和"),
        ("read {} at {}", "{1}在{0}读取"),
        ("read %(a)s at %(b)d", "%(b)d在%(a)s读取"),
        ("read %d at %B", "%B在%d读取"),
        ("read %s", "%s读取"),
    ],
)
def test_fields_that_change_places_name_their_arguments(monkeypatch, line, expected):
    assert translator(monkeypatch, "en", backwards).translate([line]) == [expected]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("我<b>喜欢猫</b>和狗", "dogs and <b>cats like</b> I"),
        ("<i>我</i>喜欢<a><b>猫</b></a>", "<a><b>cats</b></a> like <i>I</i>"),
        ("<p>我喜欢<b>猫</b>", "<p><b>cats</b> like I"),
        ("看[文件](http://a.b/c)", "[file](http://a.b/c) see"),
    ],
)
def test_tags_follow_their_words(monkeypatch, line, expected):
    assert translator(monkeypatch, "zh", backwards).translate([line]) == [expected]


def test_a_tag_never_splits_a_chinese_word(monkeypatch):
    def blurred(words):  # the second half of 保存 looks at the next word
        (_, save), (_, file) = words
        return [[("保", save), ("存", file), ("文件", file)]]

    texts = translator(monkeypatch, "en", blurred).translate(["<b>save</b> file"])
    assert texts == ["<b>保存</b>文件"]


def test_chinese_is_spaced_as_its_corpus_is(monkeypatch):
    spaced = translator(monkeypatch, "en", spaces_latin=True)
    texts = spaced.translate(["open <b>a.txt</b> and --force, wait 30 seconds."])
    assert texts == ["打开 <b>a.txt</b> 和 --force，等待 30 秒。"]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda words: words[:3] * 4, "loop"),
        (lambda words: [*words, ("::::", (0, 1))], "loop"),
        (lambda words: [], "empty"),
        (lambda words: words[:1], "short"),
    ],
)
def test_an_unsound_output_gives_way_to_the_next_or_else_is_reported(monkeypatch, spoil, fault):
    line = "我喜欢猫和狗，他喜欢产品和服务，她在工作"
    [sound] = translator(monkeypatch).search([line])
    [second] = translator(monkeypatch, "zh", lambda words: [spoil(words), words]).search([line])
    [only] = translator(monkeypatch, "zh", lambda words: [spoil(words)]).search([line])
    assert (second.candidates, second.warnings) == ([(sound.candidates[0].text, -2)], [])
    assert (only.faults, len(only.warnings)) == ((fault,), 1)


def test_a_source_that_repeats_itself_may_be_translated_so(monkeypatch):
    assert translator(monkeypatch).search(["走吧走吧走吧走吧走吧"])[0].faults == ()


def test_a_candidate_that_keeps_a_number_is_preferred_to_repairing_a_better_one(monkeypatch):
    def beam(words):
        return [words, [("five", words[1][1]), words[2]]]

    assert translator(monkeypatch, "zh", beam).translate(["有5本书"]) == ["five books"]


@pytest.mark.parametrize(
    ("line", "written", "expected"),
    [
        ("我有三百零八本书", "I have 388 books", "I have 308 books"),
        ("我有二十五本书", "I have many books", "I have many books"),
        ("8折", "20% off", "20% off"),
        ("第3章", "the fifth chapter", "the 3rd chapter"),
        ("他在3月来了", "he came in May", "he came in March"),
        ("看/etc/x", f"see /{PLACEHOLDERS[0]}", "see / /etc/x"),
        ("我有猫", "I have %s cats `", "I have cats"),
        ("<b>猫和狗</b>", "cats & dogs >", "<b>cats and dogs</b>"),
    ],
)
def test_a_number_may_be_spelt_another_way_but_nothing_is_made_up(
    monkeypatch, line, written, expected
):
    scripted = translator(monkeypatch, "zh", lambda _: [[(written, (0, 1))]])
    assert scripted.translate([line]) == [expected]


@pytest.mark.parametrize(
    ("source", "line", "written"),
    [
        ("zh", "有500个", "500 COVID-19 cases in H1"),
        ("zh", "两点半花了500元", "at 2:30 he spent 500"),
        ("zh", "有2亿科", "200 million"),
        ("zh", "有1.5-2万元", "15,000-20,000 yuan"),
        ("zh", "等待72小时", "wait three days"),
        ("zh", "工作10年", "work for a decade"),
        ("zh", "有5千米", "5,000 meters"),
        ("zh", "花了3000万元", "spent $30M"),
        ("zh", "涨了3个百分点", "rose 3%"),
        ("zh", "他有1米75", "he is 1.75 meters"),
        ("zh", "生于20世纪70年代", "born in the 1970s"),
        ("zh", "是-5度", "minus 5 degrees"),
        ("zh", "一九八四是1949年", "1984 is of 1949"),
        ("en", "he is 6 feet", "他有1.83米"),
        ("en", "rose 90 percent", "涨了90％"),
        ("en", "have 783,562 cats", "有783 562个猫"),
        ("en", "born in the 1990s", "生于20世纪90年代"),
        ("en", "half a million spent 5 yuan", "50万花了5元"),
    ],
)
def test_a_right_translation_is_left_as_it_is(source, line, written):
    finder = SpanFinder.of(source, "en" if source == "zh" else "zh")
    draft = Draft(make_segment(line, 0, len(line), finder(line), placeholders=False), written)
    assert (draft.errors, draft.missing) == (0, [])


@pytest.mark.parametrize(
    ("line", "written", "expected", "faults"),
    [
        ("有5猫和7狗", [("4", 4), ("dogs", 5), ("2", 1), ("cats", 2)], "7 dogs 5 cats", ()),
        ("第3章", [("chapter", 2), ("3:30", 1)], "chapter 3", ()),
        ("是-5", [("is", 0), ("5", 2)], "is -5", ()),
        ("有3个月", [("have", 0), ("March", 1)], "have 3", ()),
        ("5猫和一个狗", [("5", 0), ("cats", 1), ("50%", 4)], "5 cats 50%", ()),
        ("有5猫", [("5", 1), ("cats", 2), ("12", 0)], "5 cats 12", ("invented",)),
    ],
)
def test_a_number_is_changed_only_where_it_was_written_for_one_of_the_source(
    monkeypatch, line, written, expected, faults
):
    words = [(word, (at, at + 1)) for word, at in written]
    [found] = translator(monkeypatch, "zh", lambda _: [words], placeholders=False).search([line])
    assert (found.candidates[0].text, found.faults) == (expected, faults)


def test_a_model_that_reads_markup_may_not_write_more_of_it(monkeypatch):
    words = [("see", (0, 1)), ("%s", (1, 3)), ("%s", (1, 3)), ("`a`", (4, 7)), (":c:`", (4, 7))]
    scripted = translator(monkeypatch, "zh", lambda _: [words], placeholders=False)
    assert scripted.translate(["看%s和`a`"]) == ["see %s `a`"]


def test_a_span_that_no_word_attended_to_is_added_with_a_notice(monkeypatch, capsys):
    def forgetful(words):
        return [[word for word in words if word[0] not in PLACEHOLDERS]]

    assert translator(monkeypatch, "zh", forgetful).translate(["我用a.txt工作"]) == [
        "I use a.txt work"
    ]
    assert "its place is a guess: line 1." in capsys.readouterr().err


def test_a_character_that_the_vocabulary_lacks_is_reported(monkeypatch):
    assert translator(monkeypatch).search(["我喜欢鱻"])[0].faults == ("unknown",)


def test_a_user_can_add_a_pattern(monkeypatch, command, tmp_path):
    translator(monkeypatch).models[0].save(tmp_path / "model")
    result = command("translate", tmp_path / "model", "--keep", "《.*?》", stdin="我喜欢《猫》。")
    assert result.stdout == "I like 《猫》.\n"
    assert "not valid" in command("translate", tmp_path / "model", "--keep", "(").stderr


def test_raw_is_the_model_alone(monkeypatch, command, tmp_path):
    translator(monkeypatch).models[0].save(tmp_path / "model")
    result = command("translate", tmp_path / "model", "--raw", stdin="  有308。NASA\n1\n\n")
    assert result.stdout == "have 305. Tom\n8\n\n"


WORDS = st.sampled_from(["我", "喜欢", "猫", "，", "。", "<b>狗</b>", "<i>和<u>他</u></i>"])
SPANS = st.sampled_from([*LITERALS, "😀", "15%", "42", "3.25", PLACEHOLDERS[0]])
GAPS = st.sampled_from(["\t", "\n", "\n\n  ", "    "])


@pytest.mark.parametrize("placeholders", [True, False])
def test_whatever_a_model_writes_all_that_must_be_kept_is_kept(monkeypatch, placeholders):
    @settings(max_examples=100, phases=[Phase.generate])
    @given(st.lists(WORDS | SPANS.map("有{}在".format) | GAPS.map("猫{}狗".format)), st.integers())
    def check(pieces, seed):
        random = Random(seed)

        def scrambled(words):
            return [[*random.choices(words, k=random.randint(0, len(words) + 2)), ("I", (0, 1))]]

        line = "".join(["我", *pieces])
        [text] = translator(monkeypatch, "zh", scrambled, placeholders=placeholders).translate(
            [line]
        )
        plain = re.sub(r"\d+\$", "", text)
        for span, count in Counter(piece[1:-1] for piece in pieces if piece[0] == "有").items():
            assert plain.count(span) >= count
        assert re.findall(r"\s{2,}|[\t\n]", text) == re.findall(
            r"\s+", re.sub(r"(?<! ) (?! )", "", line)
        )
        tags = [element.tag for element in ElementTree.fromstring(f"<p>{text}</p>").iter()]
        assert sorted(tags[1:]) == sorted(re.findall(r"<(\w+)/?>", line))
        assert sum(map(text.count, PLACEHOLDERS)) == line.count(PLACEHOLDERS[0])

    check()
