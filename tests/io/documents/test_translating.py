"""What holds for every format."""

import re
from pathlib import Path
from random import Random

import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st

import jaxmt
from jaxmt.io.documents import formats
from jaxmt.io.documents.formats import document_format
from tests.io.documents.stand_ins import (
    StandIn,
    chinese_like,
    given,
    translated,
    unchanged,
    upper_case,
    word_by_word,
)
from tests.io.documents.structure import STRUCTURE

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
for_each_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)

# What a model might write that means something in one format or another.
SYNTAX = [
    *"<>&\"'\\`*_~[](){}|#$%!:=+-\n\r\t\0\x0b\u2028 字",
    *("<b>", "</p>", "<script>", "<!--", "]]>", "&lt;", "-->", "{\\an8}", "1. ", "\n\n", "```"),
    *("%s", "%n", "{name}", "<g1>", "</g1>", "<x9/>", "[a](b)", "![", "www.a.org"),
]


def structure(text, path):
    format = document_format(path, None, None)
    if format == "po":  # msgfmt refuses a template's header
        text = text.replace("INTEGER", "2").replace("EXPRESSION", "n != 1")
    return STRUCTURE[format](text.removeprefix("\ufeff"))


@for_each_sample
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_translator_that_changes_nothing_gives_the_same_bytes(path, newline, tmp_path):
    source, output = tmp_path / path.name, tmp_path / "output"
    source.write_text(path.read_text("utf-8"), "utf-8", newline=newline)
    jaxmt.translate_document(StandIn(unchanged), source, output)
    assert output.read_bytes() == source.read_bytes()


@for_each_sample
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_windows_line_ends_and_encodings_give_the_clean_files_result(path, encoding, tmp_path):
    text = path.read_text("utf-8")
    (saved := tmp_path / path.name).write_text(text, encoding, newline="\r\n")
    options = {"encoding": encoding} if encoding == "gb18030" else {}  # too little Han to tell
    found = jaxmt.translate_document(StandIn(upper_case), saved, **options)
    expected = jaxmt.translate_document(StandIn(upper_case), path).replace("\n", "\r\n")
    assert found.removeprefix("\ufeff") == expected
    assert found.startswith("\ufeff") == (encoding != "gb18030" and path.suffix != ".pot")


@for_each_sample
@for_any(st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=4), st.integers(0, 99))
def test_a_models_output_never_becomes_markup(path, syntax, seed):
    random = Random(seed)
    hostile = word_by_word(lambda word: random.choice([word.upper(), "".join(syntax), *syntax]))
    text = jaxmt.translate_document(StandIn(hostile), path)
    assert structure(text, path) == structure(path.read_text("utf-8"), path)


@for_each_sample
@pytest.mark.parametrize(
    "harm",
    [
        lambda line: re.sub("<[^<>]*>", "", line),
        lambda line: re.sub("<[^<>]*>", r"\g<0>\g<0>", line),
        lambda line: "".join(re.split("(<[^<>]*>)", line)[::-1]),
        lambda line: re.sub(r"(<g\d+>)([^<]*)", r"\2\1", line),
    ],
    ids=["lost", "doubled", "reversed", "emptied"],
)
def test_codes_that_do_not_come_back_cost_fluency_but_no_structure(path, harm, capsys):
    text = jaxmt.translate_document(StandIn(lambda line: harm(upper_case(line))), path)
    assert structure(text, path) == structure(path.read_text("utf-8"), path)
    assert "untranslated" not in capsys.readouterr().err


def test_a_phrase_by_phrase_translation_keeps_its_codes_in_place_and_is_reported(capsys):
    def without_tags(line):
        return re.sub("<[^<>]*>", "", line).upper()

    page = "<p>Plain</p>\n<p>Press <b>Save</b> now</p>"
    assert translated(page, "html", without_tags) == "<p>PLAIN</p>\n<p>PRESS <b>SAVE</b> NOW</p>"
    assert "phrase by phrase: line 2." in capsys.readouterr().err


def test_codes_move_with_their_words():
    def reordering(line):
        return {"Open <g1>it</g1> in <x2/>": "在<x2/>中打开<g1>它</g1>"}[line]

    page = "Open <a href=x>it</a> in <code>vi</code>"
    assert translated(page, "html", reordering) == "在<code>vi</code>中打开<a href=x>它</a>"


def test_text_that_looks_like_one_of_our_tags_stays_text():
    page = "<p>Type &lt;g1&gt; in <b>bold</b></p>"
    assert given(page, "html") == ["Type <g1> in <g2>bold</g2>"]
    assert translated(page, "html") == "<p>TYPE &lt;g1&gt; IN <b>BOLD</b></p>"


def test_repeated_text_is_translated_once():
    assert given("<p>Yes</p><p> Yes </p><p>No</p>", "html") == ["Yes", "No"]


def test_an_empty_translation_leaves_the_source_and_is_reported(capsys):
    page = translated("<p>One</p>\n<p>Two</p>", "html", {"One": "", "Two": "二"}.get)
    assert page == "<p>One</p>\n<p>二</p>"
    assert re.search("Left untranslated.*: line 1.", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.po", 'msgid "a"\nmsgstr ""\n\nmsgid "cut sh', "line 4, is not valid PO"),
        ("a.po", 'msgid "a"\n\n#: x\nmsgid "b"\nmsgstr ""', "line 4, is not valid PO"),
        ("a.po", 'msgid "a"\nmsgstr ""\nmsgid "b"\n', "line 3, is not valid PO"),
        ("a.po", 'msgid "a "b""\nmsgstr ""', "line 1, is not valid PO"),
        ("a.po", 'msgid "a"\nmsgstr ""\n<<<<<<< HEAD\n', "line 3, is not valid PO"),
        ("a.po", 'msgid "a"\nmsgstr ""\n\nmsgid "a"\nmsgstr ""', "line 4, repeats"),
        ("a.xlf", "<xliff>\n<file>\n</xliff>", "line 3, is not well-formed XML: mismatched tag"),
        ("a.xlf", "<xliff>\n<trans-unit/></xliff>", "line 2, has a <trans-unit> with no <source>"),
        ("a.xlf", '\n<!DOCTYPE x [<!ENTITY a "b">]><xliff/>', "line 2, defines an XML entity"),
        ("a.xlf", "<tmx/>", "line 1, opens with <tmx>"),
        ("a.xlf", "<xliff>" + "<g>" * 999, "line 1, nests elements"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:0\nHi", "line 2, should hold a cue's times"),
        ("a.srt", "1\n00:00:01,000 -> 00:00:02,000\nHi", "line 2, should hold a cue's times"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n\n2\nHo", "line 5, numbers a cue"),
        ("a.srt", "Just text.", "line 1, has text before"),
        ("a.vtt", "00:01.000 --> 00:02.000\nHi", "line 1, should be WEBVTT"),
        ("a.vtt", "WEBVTT\n\n00:01.000 -> 00:02.000\nHi", "line 3, "),
        ("a.html", "<p>One\n<!-- cut short", "line 2, opens a tag or a comment"),
        ("a.html", '<p>One\n\n<a href="cut', "line 3, opens a tag or a comment"),
        ("a.html", "<p>One\n<script>\nalert(1)", "line 2, opens a <script>"),
        ("a.docx", "", "is a Word document"),
        ("strings.xml", "<resources>", "is a file of resource strings"),
        ("a.pdf", "", "is a PDF"),
        ("a.rst", "Title\n=====", "is reStructuredText"),
        ("a.txt", "[Script Info]\n", "is SubStation Alpha subtitles"),
        ("a.txt", "Plain text.", "is no document"),
    ],
    ids=lambda value: value[:30],
)
def test_a_damaged_or_foreign_document_gets_one_sentence_and_no_output(
    name, text, message, tmp_path
):
    (tmp_path / name).write_text(text)
    model = StandIn(upper_case)
    with pytest.raises(jaxmt.UserError, match=re.escape(message)) as refusal:
        jaxmt.translate_document(model, tmp_path / name, tmp_path / "output")
    assert "\n" not in str(refusal.value)
    assert ([path.name for path in tmp_path.iterdir()], model.given) == ([name], [])


def test_a_document_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(formats, "MAX_DOCUMENT_CHARACTERS", 100)
    with pytest.raises(jaxmt.UserError, match="over the limit of 100 characters"):
        jaxmt.translate_document(StandIn(upper_case), SAMPLES[0])


def test_a_document_is_not_written_over_itself(tmp_path):
    (page := tmp_path / "page.html").write_text("<p>One")
    with pytest.raises(jaxmt.UserError, match="already uses"):
        jaxmt.translate_document(StandIn(upper_case), page, page)


@pytest.mark.parametrize("path", [p for p in SAMPLES if p.suffix != ".md"], ids=lambda p: p.name)
def test_a_format_is_recognised_under_another_name_unless_one_is_given(path, tmp_path):
    (renamed := tmp_path / "download.txt").write_bytes(path.read_bytes())
    assert document_format(renamed, None, None) == document_format(path, None, None) is not None
    assert document_format(renamed, "text", None) is None


def test_real_documents_come_back_the_same_or_with_the_same_structure(outside_data, tmp_path):
    suffixes = (".po", ".xlf", ".srt", ".md")
    paths = [p for p in (outside_data / "data/documents").rglob("*") if p.suffix in suffixes]
    assert paths
    for path in paths:
        jaxmt.translate_document(StandIn(unchanged), path, tmp_path / "same")
        assert (tmp_path / "same").read_bytes() == path.read_bytes(), path
        text = jaxmt.translate_document(StandIn(chinese_like), path)
        assert structure(text, path) == structure(path.read_bytes().decode(), path), path
