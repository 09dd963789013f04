import csv
import io
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.errors import UserError
from jaxmt.io.bitext import open_bitext, read_rows

PAIRS = [
    ("你好，世界！", "Hello, world!"),
    ("“走吧，”他说。", '"Let\'s go," he said; we went.'),
    ("中文", "Chinese"),
    ("按<b>保存</b>。", "Press <b>Save</b> & exit."),
    ("今天很冷。", "It is cold today."),
]
SWAPPED = [pair[::-1] for pair in PAIRS]


def typed(rows, separator="\t"):
    return "".join(separator.join(row) + "\n" for row in rows)


def saved(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def tmx(pairs, doctype="", codes=("zh-CN", "EN-us")):
    units = "".join(
        "<tu><note>skip</note>\n"
        + "".join(
            f'<tuv xml:lang="{code}"><prop>x</prop><seg>{escape(text)}</seg></tuv>'
            for code, text in reversed([*zip(codes, pair, strict=True)])
        )
        + "</tu>\n"
        for pair in pairs
    )
    units = units.replace("&lt;b&gt;", '<bpt i="1">&lt;b&gt;</bpt>')
    declaration = '<?xml version="1.0" encoding="UTF-16"?>'
    return f"{declaration}\n{doctype}<!-- a > b --><tmx><header/><body>{units}</body></tmx>"


def news(rows):
    names = "".join(
        f"<Name><SourceName>{escape(name)}</SourceName>"
        + "".join(
            f'<TargetName ID="{rank}">{escape(answer)}</TargetName>'
            for rank, answer in reversed([*enumerate(answers, 9)])
        )
        + "</Name>"
        for name, *answers in rows
    )
    return f"<TransliterationCorpus>{names}</TransliterationCorpus>"


@pytest.fixture
def read(tmp_path):
    def pairs(text, name="a.txt", encoding="utf-8", languages=("zh", "en")):
        (tmp_path / name).write_bytes(text.encode(encoding))
        entries = open_bitext(tmp_path / name, *languages).entries
        return [(entry.source, *entry.targets) for entry in entries]

    return pairs


FORMS = {
    "tabs": typed(PAIRS),
    "swapped": typed(SWAPPED),
    "aligner": typed(PAIRS, " ||| "),
    "header": typed([("English", "Chinese"), *SWAPPED]),
    "roles against scripts": typed([("Source text", "Target text"), *SWAPPED]),
    "unknown header": typed([("foo", "bar"), *PAIRS]),
    "chinese header": typed([("甲方", "乙方"), *SWAPPED]),
    "title": typed([["My corpus"], [], *PAIRS[:2], ["", ""], *PAIRS[2:]]),
    "title and header": saved([["Exported", "today"], ["中文（简体）", "en-US"], *PAIRS]),
    "joined files": typed([("zh", "en"), *PAIRS[:2], ("zh", "en"), *PAIRS[2:]]),
    "ids": typed((str(n), zh, str(7 * n), en) for n, (zh, en) in enumerate(PAIRS)),
    "notes": saved(
        [("source", "en", "English notes", "zh"), *(("web", e, "ok", z) for z, e in PAIRS)]
    ),
    "csv": saved(PAIRS),
    "semicolons": saved(PAIRS, delimiter=";"),
    "declared": "sep=;\n" + saved(PAIRS, delimiter=";"),
    "macintosh": saved(PAIRS, lineterminator="\r"),
    "excel tabs": saved(PAIRS, delimiter="\t"),
    "all quoted": saved(PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "wrapped cell": saved(
        [(z, e.replace("is cold", "is\ncold")) for z, e in PAIRS], delimiter="\t"
    ),
    "spare columns": saved(("", *pair, "") for pair in PAIRS),
    "tmx": tmx(PAIRS, '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'),
    "news": news(SWAPPED),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_every_form_gives_the_same_pairs_in_either_direction(read, form, encoding):
    assert read(FORMS[form], encoding=encoding) == PAIRS
    assert read(FORMS[form], encoding=encoding, languages=("en", "zh")) == SWAPPED


def test_a_markdown_table_is_read_too(read):
    assert read("```\n| zh | en |\n|---|:--|\n| 书 | book |\n```") == [("书", "book")]


def test_quotation_marks_in_a_typed_table_are_text(read):
    pairs = [("“你好。”", '"Hello."'), ("“走吧，", '"Go on,'), ("快点。”", 'quickly."')]
    assert read(typed(pairs)) == pairs
    assert read(typed(pairs[:1] + PAIRS[:1])) == pairs[:1] + PAIRS[:1]


@given(
    st.lists(st.text('ab,;" \n', max_size=8).map("a{}b".format), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_whatever_a_spreadsheet_saves_is_read_back(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_text(saved([("zh", "en"), *(("字", text) for text in texts)], delimiter=delimiter))
    found = [entry.targets[0].split() for entry in open_bitext(path, "zh", "en").entries]
    assert found == [text.split() for text in texts]


def test_without_chinese_the_header_decides_or_else_the_order(read):
    pairs, languages = [("Hund", "dog"), ("Katze", "cat")], ("en", "de")
    assert read(typed(pairs), languages=languages) == pairs
    assert read(typed([("German", "en"), *pairs]), languages=languages)[0] == ("dog", "Hund")


def test_a_header_may_name_several_references_and_a_missing_cell_is_blank(read):
    rows = [("zh", "en0", "en1"), ("好", "Good", "Fine"), ("坏", "Bad")]
    assert read(typed(rows)) == [rows[1], ("坏", "Bad", "")]


def test_a_news_file_gives_each_names_answers_by_rank(tmp_path):
    (tmp_path / "a.xml").write_text(news([("史密斯", "Smith", "Smyth")]))
    assert [row.cells for row in read_rows(tmp_path / "a.xml")] == [["史密斯", "Smith", "Smyth"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no text"),
        ("你好\n再见\n", "no two columns"),
        (typed((*pair, f"note {pair[1]}") for pair in PAIRS), "text in 3 of its columns"),
        (typed((str(n), zh) for n, (zh, _) in enumerate(PAIRS)), "text in 1 of its columns"),
        (typed([("zh", "en"), *SWAPPED]), "says that column 1 is zh"),
        ("好,Good\n坏,Bad\n你好,Hello, world\n", "line 3, has 3 cells"),
        ('好,Good\n坏,Bad\n走,"Go," he said\n', "line 3, has a quotation mark"),
        (tmx(PAIRS, codes=("de", "en")), "its languages are de, en"),
        (tmx(PAIRS)[:-20], "not well-formed"),
        (tmx(PAIRS, '<!DOCTYPE tmx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>'), "entities"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)
