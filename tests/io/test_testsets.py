from pathlib import Path

import pytest

from jaxmt.errors import UserError
from jaxmt.io.outputs import short_names
from jaxmt.io.testsets import TestFiles, read_systems, read_test_files, source_chunks

WMT = """<dataset id="t"><collection id="general">
<doc id="a"><src><p><seg id="1">一</seg></p></src>
  <ref translator="A"><p><seg id="1">one</seg></p></ref>
  <ref translator="B"><p><seg id="1">One</seg></p></ref>
  <hyp system="S"><p><seg id="1">1</seg></p></hyp></doc>
<doc id="suite" testsuite="x"><src><p><seg id="1">零</seg></p></src></doc>
<doc id="b"><src><p><seg id="1">二</seg></p></src>
  <ref translator="A"><p><seg id="1">two</seg></p></ref>
  <hyp system="S"><p><seg id="1">2</seg></p></hyp></doc>
</collection></dataset>"""


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def sgml(kind, **documents):
    body = "".join(
        f"<doc docid={name} sysid=x><seg id=1>{text}</seg></doc>"
        for name, text in documents.items()
    )
    return f"<{kind}>{body}</{kind}>"


def test_one_wmt_file_gives_sources_references_and_systems(save):
    path = save("all.xml", WMT)
    files = TestFiles("t", [path])

    assert files.sources == ["一", "二"]
    assert files.references == [["one", "two"], ["One", ""]]
    assert files.hypotheses(path) == {"S": ["1", "2"]}


@pytest.mark.parametrize("text", ["1\n2\n", "1\n0\n2\n"])
def test_an_output_may_or_may_not_cover_segments_that_have_no_reference(save, text):
    files = TestFiles("t", [save("all.xml", WMT)])

    assert files.hypotheses(save("hyp", text)) == {"": ["1", "2"]}


@pytest.mark.parametrize(("ours", "theirs"), [("", "\n \n"), ("\n\n", ""), ("\n", "\n\n")])
def test_blank_lines_at_the_end_of_a_file_shift_nothing(save, ours, theirs):
    files = TestFiles("t", [save("ref", f"one\ntwo\n{ours}")])

    assert files.hypotheses(save("hyp", f"1\n2\n{theirs}")) == {"": ["1", "2", *[""] * len(ours)]}
    for shifted in ("2\n", "\n1\n2\n\n\n"):
        with pytest.raises(UserError, match="line for line"):
            files.hypotheses(save("hyp", shifted))


def test_marked_up_files_follow_the_order_of_the_source(save):
    references = [save("ref.sgm", sgml("refset", b="two", a="one")), save("ref.en", "One\nTwo\n")]
    files = TestFiles("t", references, save("src.sgm", sgml("srcset", a="一", b="二")))

    assert files.references == [["one", "two"], ["One", "Two"]]
    assert files.hypotheses(save("hyp.sgm", sgml("tstset", b="2", a="1"))) == {"x": ["1", "2"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n", "has 2 segments but .*hyp has 1"),
        (sgml("tstset", a="1", c="3"), "hyp lacks segment 1 of document b"),
        (sgml("refset", a="1", b="2"), "hyp holds no system's output"),
    ],
)
def test_an_output_that_does_not_match_is_refused(save, text, cause):
    files = TestFiles("t", [save("ref.sgm", sgml("refset", a="one", b="two"))])

    with pytest.raises(UserError, match=cause):
        files.hypotheses(save("hyp", text))


@pytest.mark.parametrize("order", [1, -1])
def test_a_reference_file_that_lacks_a_document_is_refused(save, order):
    whole, part = save("whole", sgml("refset", a="1", b="2")), save("part", sgml("refset", a="1"))

    with pytest.raises(UserError, match="part lacks segment 1 of document b"):
        TestFiles("t", [whole, part][::order])


def test_set_and_star_in_a_path_name_the_same_systems_on_every_test_set(save, tmp_path):
    for test_set in ("dev", "test"):
        save(f"{test_set}/ref", "text")
        for system in "ab":
            save(f"{test_set}/{system}.{test_set}.en", f"{system} on {test_set}")
    files = read_test_files([tmp_path / "{set}/ref"], None, ["dev", "test"], None)

    systems = read_systems([tmp_path / "{set}/*.{set}.en"], files)

    assert {system.name: system.hypotheses for system in systems} == {
        name: {"dev": [f"{name} on dev"], "test": [f"{name} on test"]} for name in "ab"
    }
    with pytest.raises(UserError, match="every path needs"):
        read_systems([tmp_path / "dev/a.dev.en"], files)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["out/a.en"], ["a.en"]),
        (["out/a.en", "out/b.en"], ["a", "b"]),
        (["hyp.1", "hyp.2"], ["hyp.1", "hyp.2"]),
        (["runs/x/test.en", "runs/y/test.en"], ["x", "y"]),
        (["a.en", "a.en"], ["a.en", "a.en (2)"]),
    ],
)
def test_systems_are_named_by_what_tells_their_paths_apart(paths, names):
    assert short_names([Path(path) for path in paths]) == names


def test_no_two_systems_get_one_name():
    assert len(set(short_names([Path("a"), Path("a"), Path("a (2)")]))) == 3


def test_of_nbest_rows_the_first_choices_are_scored(save):
    files = TestFiles("t", [save("ref", "one\ntwo\nthree\n")])
    rows = "1\t1\t-1\ta\n1\t2\t-2\tb\n2\t1\t-1\tc\n3\t1\t-1\td\n"
    assert files.hypotheses(save("hyp", rows)) == {"": ["a", "c", "d"]}


def test_records_are_not_scored_as_sentences(save):
    with pytest.raises(UserError, match="hyp is JSON Lines"):
        TestFiles("t", [save("ref", "one\n")]).hypotheses(save("hyp", '{"mt": "one"}\n'))


def test_a_table_is_not_translated_as_lines(save):
    with pytest.raises(UserError, match="is a table"):
        source_chunks(save("a.csv", "id,text\n1,我喜欢猫。\n"))
    assert list(source_chunks(save("b.csv", "我喜欢猫，和狗。\n"))) == [["我喜欢猫，和狗。"]]
