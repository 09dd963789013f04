import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.errors import UserError
from jaxmt.io.nbest import nbest_rows, read_nbest
from jaxmt.io.outputs import find_outputs, find_partners, read_outputs
from jaxmt.io.writing import write_lines
from jaxmt.nbest import Hypothesis

CANDIDATE = st.builds(Hypothesis, st.text("ab 你\t|1"), st.integers(-99, 0).map(lambda x: x / 4))


@given(st.lists(st.lists(CANDIDATE, max_size=3), max_size=4), CANDIDATE, st.randoms())
def test_nbest_rows_are_read_back_in_any_order(tmp_path_factory, lists, last, rng):
    path = tmp_path_factory.getbasetemp() / "rows.tsv"
    rows = list(nbest_rows([*lists, [last]]))
    rng.shuffle(rows)
    write_lines(path, rows)
    assert read_nbest(path) == [*lists, [last]]


@pytest.mark.parametrize(
    "rows",
    [
        ["0 ||| a b ||| lm= -1 ||| -2.5", "0 ||| a ||| lm= -2 ||| -3", "1 ||| c ||| x ||| -1e-1"],
        [
            "0||| a b |||f|||-2.5||| 0-0 1-1 ||| 7",
            "0||| a |||f|||-3||| 0-0",
            "1||| c |||f|||-.1|||",
        ],
        ["0 ||| a b ||| -2.5", "0 ||| a ||| -3", "1 ||| c ||| -0.1"],
        ["line;rank;score;text", "1;1;-2,5;a b", "1;2;-3;a", '2;1;-0,1;"c"'],
        ['"1"\t"1"\t"-2.5"\t"a b"', '"1"\t"2"\t"-3"\t"a"', '"2"\t"1"\t"-0.1"\t"c"'],
        ["1.0\t1.0\t−2.5\ta b", "1.0\t2.0\t−3\ta", "2.0\t1.0\t−0.1\tc"],
        ["1\t1\t-2,5\ta b", "1\t2\t-3\ta", "2\t1\t-0,1\tc"],
    ],
)
def test_moses_rows_and_rows_from_a_spreadsheet_give_the_same_lists(tmp_path, rows):
    write_lines(tmp_path / "list", rows)
    assert read_nbest(tmp_path / "list") == [[("a b", -2.5), ("a", -3)], [("c", -0.1)]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1\t1\t-1\ta", "plain"], "line 2, is not an n-best row"),
        (["1\t1\t(0.5)\ta"], "score is no number"),
        (["S-0\tx", "H-0\t-0.5\thello"], "fairseq-generate"),
        (["0\t1\t-1\ta"], "count their lines from 1"),
        (["999999999\t1\t-1\ta"], "out of range"),
        (["1\t1\t-1\ta", "1\t1\t-2\tb"], "line 2, repeats rank 1"),
    ],
)
def test_a_faulty_nbest_file_is_refused_by_line(tmp_path, rows, message):
    write_lines(tmp_path / "list", rows)
    with pytest.raises(UserError, match=message):
        read_nbest(tmp_path / "list")


def test_files_pair_by_name_whatever_their_compression(tmp_path):
    for name in ("test/a.en.gz", "test/.DS_Store", "dev/a.en", "dev/ref.en", "more/a.en"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    files = find_outputs([tmp_path / "test"])
    assert find_partners(files, tmp_path / "dev") == {"a.en": tmp_path / "dev/a.en"}

    namesakes = find_outputs([tmp_path / "test", tmp_path / "more"])
    assert len(namesakes) == 2
    with pytest.raises(UserError, match="its own name"):
        find_partners(namesakes, tmp_path / "dev")


def test_a_source_file_among_the_outputs_is_refused(tmp_path):
    write_lines(tmp_path / "source", ["你好"] * 20)
    write_lines(tmp_path / "system", ["Hello"] * 20)
    with pytest.raises(UserError, match="source is Chinese but"):
        read_outputs(find_outputs([tmp_path]))
