from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.errors import UserError
from jaxmt.io.wmt_nist import Segment, parse_markup

TEXT = st.lists(st.sampled_from([*"a我<>&\"' 。\u3000", "&amp;", "</seg>"]), max_size=8).map(
    lambda pieces: "".join(pieces).strip(" ")
)
DOCUMENTS = st.lists(st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=3), min_size=1)


def parse(text):
    return parse_markup(text.split("\n"), "set.xml")


def segments(rows, column):
    return "\n".join(f'<seg id="{i}">{escape(row[column])}</seg>' for i, row in enumerate(rows))


def columns(documents):
    return [[row[column] for rows in documents for row in rows] for column in range(3)]


@given(DOCUMENTS)
def test_wmt_xml_gives_back_the_text_put_in(documents):
    body = "".join(
        f'<doc id="d{i}"><src lang="zh"><p>{segments(rows, 0)}</p></src>'
        f'<ref translator="A"><p>{segments(rows, 1)}</p></ref>'
        f'<ref translator="B"><p>{segments(rows, 2)}</p></ref></doc>'
        for i, rows in enumerate(documents)
    )
    markup = parse(f'<?xml version="1.0" encoding="GB2312"?>\n<dataset>{body}</dataset>')

    references = markup.reference_lines(markup.referenced())
    assert [list(markup.sources.values()), *references] == columns(documents)


@pytest.mark.parametrize(
    "layout",
    [
        '<refset setid="x">\n<DOC docid=d{i} SysID=r{column}>\n<hl>{body}</hl>\n</DOC></refset>',
        "<mteval><refset refid='r{column}'><doc docid='d{i}'>{body}</doc></refset></mteval>",
        '<DOC docid="d{i}" sysid="r{column}">{body}</DOC>',
    ],
)
@given(documents=DOCUMENTS)
def test_nist_references_are_matched_by_segment_whatever_their_order(layout, documents):
    numbered = list(enumerate(documents))
    markup = parse(
        "\n".join(
            layout.format(i=i, column=column, body=segments(rows, column))
            for column in range(3)
            for i, rows in (numbered[::-1] if column else numbered)
        )
    )

    assert markup.reference_lines(markup.referenced()) == columns(documents)


def test_sgml_may_hold_bare_markup_wrapped_lines_and_empty_segments():
    markup = parse(
        '<srcset><doc docid="d"><seg id=1> AT&T <b>\n  a?b&copy=1 &#20013; </seg>\n'
        '<seg id="2"/></doc></srcset>'
    )

    assert markup.sources == {Segment("d", "1"): "AT&T <b> a?b&copy=1 中", Segment("d", "2"): ""}


@pytest.mark.parametrize("text", ["", "hello", "<b>保存</b>", "<doc> is a tag", "<unk> .", "< 3"])
def test_plain_text_is_not_taken_for_markup(text):
    assert parse(text) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE dataset [<!ENTITY a "aa">]><dataset>&a;</dataset>', "entities"),
        ('<?xml version="1.0"?><!DOCTYPE d [<!ENTITY a "aa">]><dataset/>', "entities"),
        ("<dataset><doc>", "not well-formed"),
        ('<?xml version="1.0"?><tmx/>', "neither a WMT"),
        ('<dataset><ref lang="en"/><ref lang="de"/></dataset>', "de and en"),
        ("<refset><doc>\n<seg id=1>a</seg>", "line 1, has a <doc>"),
        ("<refset><doc>\n<seg id=1>a\n<seg id=2>b</seg></doc></refset>", "line 2, has a <seg>"),
        ("<refset><doc docid=d><seg id=1>a</seg><seg id=1>b</seg></doc></refset>", "twice"),
    ],
)
def test_a_damaged_or_ambiguous_file_is_refused(text, cause):
    with pytest.raises(UserError, match=f"set.xml.*{cause}"):
        parse(text)
