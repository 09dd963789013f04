import csv
import io
import json
import zipfile
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.errors import UserError
from jaxmt.io.bitext import iter_cells, open_bitext
from jaxmt.io.options import ReadOptions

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


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def tbx(concepts):
    """A term that begins with "old" is deprecated."""

    def group(term):
        note = '<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote>'
        return f"<tig><term>{escape(term)}</term>{note * term.startswith('old')}</tig>"

    entries = "".join(
        "<termEntry><descrip>x</descrip>"
        + "".join(
            f'<langSet xml:lang="{code}">{"".join(map(group, terms))}</langSet>'
            for code, terms in concept.items()
        )
        + "</termEntry>"
        for concept in concepts
    )
    return f"<martif><text><body>{entries}</body></text></martif>"


def workbook(**sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationship Id="{}" Type="' + kind + '/{}" Target="{}.xml"/>'
    links = "".join(link.format(name, "worksheet", f"worksheets/{name}") for name in sheets)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as book:
        main = link.format("main", "officeDocument", "xl/workbook")
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def pairs(text, name="a.txt", encoding="utf-8", languages=("zh", "en"), **told):
        (tmp_path / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        entries = open_bitext(tmp_path / name, *languages, ReadOptions.of(**told)).entries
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
    "language codes": saved(((*pair, "ZH", "EN") for pair in PAIRS), quoting=csv.QUOTE_ALL),
    "camel case": saved(
        [
            ("SourceTerm", "TargetTerm", "SourceLanguage", "TargetLanguage"),
            *((*pair, "ZH", "EN") for pair in PAIRS),
        ]
    ),
    "notes on every row": typed(
        (en, zh, f"By user {n} of a site") for n, (zh, en) in enumerate(PAIRS)
    ),
    "notes on some rows": "# A glossary\n"
    + typed([*SWAPPED[:3], (*SWAPPED[3], "注"), ["# more"], SWAPPED[4]]),
    "notes in a csv": saved([*PAIRS[:4], (*PAIRS[4], "about weather")]),
    "keys": typed((f"app.menu_{n}", *pair) for n, pair in enumerate(PAIRS)),
    "pinyin": typed((zh, f"nǐ hǎo {en}", en) for zh, en in PAIRS),
    "parts of speech": typed((zh, "noun", en) for zh, en in PAIRS),
    "citations": saved([("Reference", "Source", "Target"), *(("A book", *pair) for pair in PAIRS)]),
    "unknown header with notes": saved([("A", "B", "Notes"), *((*p, f"On {p[1]}") for p in PAIRS)]),
    "arrows": typed(PAIRS, " --> "),
    "lined up": typed(PAIRS[:2], "\t\t") + typed([("# 旧", "old"), *PAIRS[2:]]),
    "both scripts": saved([("zh-TW", "zh-CN", "en"), *(("舊", *pair) for pair in PAIRS)]),
    "json lines": jsonl({"id": n, "en": en, "zh": zh} for n, (zh, en) in enumerate(PAIRS)),
    "nested json lines": jsonl({"translation": {"zh": zh, "en": en}} for zh, en in PAIRS),
    "json lines with other keys": jsonl({"a": en, "b": zh} for zh, en in PAIRS),
    "tbx": tbx(
        [{"zh-CN": [zh], "de": ["x"], "en": [en]} for zh, en in PAIRS] + [{"en": ["alone"]}]
    ),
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
    assert list(iter_cells(tmp_path / "a.xml")) == [["史密斯", "Smith", "Smyth"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no text"),
        ("你好\n再见\n", "no two columns"),
        (
            typed((f"Note on {en}", en, zh) for zh, en in PAIRS),
            "text in 3 of its columns.*--columns",
        ),
        ("你好,Hello, world\n", "line 1, has 3 cells"),
        ("Good,好\nBad,坏\nHello,你好,世界\n", "line 3, has 3 cells.*--columns 2,1"),
        ("好,Good\n坏,Bad\n一千,1,000\n", "line 3, has 3 cells"),
        ("好\tGood\n坏\tBad\n你\t好\tHello\n", "line 3, has 3 cells"),
        ("Key,中文,英文翻译\nSave button,保存,Save\nOpen menu,打开,Open\n", "--columns"),
        ("Chinese,Pinyin,Meaning\n你好,ni hao,hello\n再见,zai jian,bye\n", "--columns"),
        ("Term,Translation,Source\n心脏,heart,Wikipedia\n肺,lung,A textbook\n", "--columns"),
        (
            jsonl({"task": f"Do job {n % 3}", "in": "好", "out": f"Good {n}"} for n in range(3)),
            "--columns",
        ),
        ("zh,en\n再见,Bye\n你好,Hello,world\n", "line 3, has 3 cells"),
        ("苏州=Suzhou\n", "--separator"),
        ('{"zh": "好", "en": "Good"}\n{"zh": "坏"', "line 2, is not one JSON object"),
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


def test_a_workbook_gives_the_pairs_of_all_its_tables(read):
    book = workbook(
        about=[["Ask before you edit."]],
        first=[["Terms"], [], ["English", "中文"], *SWAPPED[:3]],
        second=[*PAIRS[3:], ("五", 5)],
    )
    assert read(book, "a.XLSX") == [*PAIRS, ("五", "5")]
    with pytest.raises(UserError, match="as a workbook"):
        read(book[:-40], "a.xlsx")


@pytest.mark.parametrize("text", ['"苏州","Suzhou","ZH","EN"', "苏州\tSuzhou\tzh-CN\ten-US"])
def test_language_codes_beside_one_term_are_no_header(read, text):
    assert read(text) == [("苏州", "Suzhou")]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (typed((f"Note on {en}", en, zh) for zh, en in PAIRS), {"columns": "3,2"}),
        (
            saved([("zh", "draft", "Final"), *((z, "x", e) for z, e in PAIRS)]),
            {"columns": "zh, final"},
        ),
        (saved([("zh", "en", "Final"), *((z, "x", e) for z, e in PAIRS)]), {"columns": [1, 3]}),
        (
            jsonl({"a": {"t": z}, "en": "x", "b": {"t": e}} for z, e in PAIRS),
            {"columns": "a.t,b.t"},
        ),
        (typed(PAIRS, " => "), {"separator": "=>"}),
        (typed(PAIRS), {"separator": "tab"}),
        (saved(PAIRS, delimiter="^"), {"separator": "^"}),
    ],
)
def test_the_user_settles_what_is_ambiguous(read, text, told):
    assert read(text, **told) == PAIRS


@pytest.mark.parametrize("columns", ["1", "1,1", "1,", "0,1", "1,3", "zh,en"])
def test_columns_that_do_not_exist_are_refused(read, columns):
    with pytest.raises(UserError, match="columns"):
        read(typed(PAIRS), columns=columns)


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("a.json", '[{"zh": "好", "en": "Good"}]', "is JSON,"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n好\n", "is subtitles"),
        ("a.txt", "<!DOCTYPE html><html><p>a,b</p></html>", "is HTML"),
        ("a.xml", '<?xml version="1.0"?><resources/>', "XML with the root <resources>"),
        ("a.pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "application/pdf"),
    ],
)
def test_another_format_is_refused_by_its_name(read, name, content, called):
    with pytest.raises(UserError, match=called):
        read(content, name)


def test_a_term_base_gives_every_synonym_its_preferred_translation(read):
    base = tbx([{"zh": ["电脑", "计算机"], "en": ["old machine", "computer"]}])
    assert read(base) == [("电脑", "computer"), ("计算机", "computer")]


@pytest.mark.parametrize(
    ("asked", "text"),
    [("zh", "书"), ("zh-Hans", "书"), ("zh_CN", "书"), ("zh-Hant", "書"), ("zh-HK", "書")],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_memory_gives_the_script_that_is_asked_for(read, asked, text, order):
    memory = tmx([("book", "书", "書")[::order]], codes=("en", "zh-CN", "zh-TW")[::order])
    assert read(memory, languages=("en", asked)) == [("book", text)]


def test_a_memory_in_the_other_script_is_not_passed_off(read):
    with pytest.raises(UserError, match="its languages are EN-us, zh-CN"):
        read(tmx(PAIRS), languages=("en", "zh-Hant"))


def test_a_word_processors_codes_become_tags_that_correspond(read):
    bold = r'<bpt i="1">{\b </bpt>%s<ept i="1">}</ept>'
    italic = r'<bpt i="2">{\i </bpt>%s<ept i="2">}</ept>'
    memory = tmx([("ZH", "EN")], codes=("zh", "en"))
    memory = memory.replace("EN", rf"{bold % 'Save'} the {italic % 'file'}<ph>\line </ph>")
    memory = memory.replace("ZH", rf"把{italic % '文件'}{bold % '保存'}<ph>\line </ph>")
    assert read(memory) == [
        ("把<g2>文件</g2><g1>保存</g1><x3/>", "<g1>Save</g1> the <g2>file</g2><x3/>")
    ]


@pytest.mark.parametrize("control", ["\v", "&#xB;", "&#11;", "\x1f"])
def test_a_control_character_is_dropped_from_xml_with_a_notice(read, control, capsys):
    assert read(tmx(PAIRS).replace("cold", f"cold{control}")) == PAIRS
    assert "1 control characters" in capsys.readouterr().err


@pytest.mark.parametrize(
    "pair", [("原文", "translation"), ("中文", "English"), ("# 题", "# Title")]
)
def test_a_pair_among_pairs_is_no_header_or_comment(read, pair):
    pairs = [*PAIRS[:2], pair, *PAIRS[3:]]
    assert read(typed(pairs)) == pairs


def test_a_text_table_under_a_workbooks_name_is_read(read):
    assert read(typed(PAIRS), "a.xls", "utf-16") == PAIRS
