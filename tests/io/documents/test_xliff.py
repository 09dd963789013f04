from pathlib import Path

from lxml import etree

from jaxmt.io.documents.document import Languages
from jaxmt.io.documents.formats import parse_document
from tests.io.documents.stand_ins import given, translated

VERSION_1, VERSION_2 = (
    (Path(__file__).with_name("samples") / name).read_text("utf-8")
    for name in ("app.xlf", "app-2.xlf")
)


def targets(text):
    root = etree.fromstring(text.encode())
    return root, {"".join(each.itertext()): each for each in root.iterfind(".//{*}target")}


def test_version_1_fills_what_is_missing_for_review_and_leaves_the_rest():
    root, found = targets(translated(VERSION_1, "xliff"))
    review = "needs-review-translation"
    assert {text: each.get("state") for text, each in found.items()} == {
        "PRESS SAVE OR  TO KEEP TOM & JERRY.": review,
        "OPEN <b>THE FILE</b> IN Vim": review,
        "完成": "final",
        "COPY": review,
        "ONE. TWO.": review,
    }
    assert [mark.get("mid") for mark in found["ONE. TWO."]] == ["1", "2"]
    assert root.find(".//{*}trans-unit").get("approved") == "no"
    assert root[0].get("target-language") == "zh"


def test_version_2_marks_its_segments_and_respects_translate_no():
    root, found = targets(translated(VERSION_2, "xliff"))
    assert {text: each.getparent().get("state") for text, each in found.items()} == {
        "PRESS SAVE IN Vim, .": "translated",
        "IF A < B RUN make": "translated",
    }
    assert root.get("trgLang") == "zh"


def test_a_prefix_and_the_declared_encoding_follow_the_output():
    text = (
        '<?xml version="1.0" encoding="GBK"?><x:xliff xmlns:x="urn:x"><x:file target-language="de">'
        "<x:trans-unit><x:source>好 é a</x:source></x:trans-unit></x:file></x:xliff>"
    )
    [(written, target)] = targets(translated(text, "xliff"))[1].items()
    assert (written, target.tag) == ("好 é A", "{urn:x}target")
    assert target.get("{http://www.w3.org/XML/1998/namespace}lang") == "zh"


def test_indentation_is_no_part_of_a_sentence_unless_space_is_preserved():
    unit = "<trans-unit%s><source>One\n    two</source></trans-unit>"
    text = f"<xliff>{unit % ''}{unit % ' xml:space=|preserve|'}</xliff>".replace("|", '"')
    assert given(text, "xliff") == ["One two", "One\n    two"]


def test_pairs_have_the_same_tags_on_both_sides_in_any_order():
    text = (
        '<xliff><file source-language="en" target-language="zh">\n<trans-unit>'
        '<source><g id="a">A</g> in <x id="b"/></source>'
        '<target state="needs-review-l10n"><x id="b"/>的<g id="a">甲</g></target>'
        "</trans-unit></file></xliff>"
    )
    assert list(parse_document(text, "xliff", "file", Languages("", "")).pairs()) == [
        (2, "<g1>A</g1> in <x2/>", "<x2/>的<g1>甲</g1>", True, ("en", "zh"))
    ]
