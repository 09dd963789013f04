import subprocess
import sys

import pytest
import sacrebleu

from jaxmt.cli.app import main
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines
from tests.combine.noisy import corrupt, sentences

TUNED = ["test", "--dev", "dev", "--dev-ref", "dev.ref"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `jaxmt combine` in a folder with three systems' dev and test outputs."""
    monkeypatch.chdir(tmp_path)
    for split in ("dev", "test"):
        (tmp_path / split).mkdir()
        truth = sentences(40, split)
        write_lines(tmp_path / f"{split}.ref", truth)
        for name in "abc":
            write_lines(tmp_path / split / f"{name}.en", corrupt(truth, 0.2, split + name))

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(["combine", *arguments])
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("arguments", [TUNED, ["test"]])
def test_the_output_beats_every_system_with_or_without_a_dev_set(run, tmp_path, arguments):
    status, out, _ = run(*arguments)

    def bleu(lines):
        return sacrebleu.corpus_bleu(lines, [read_lines(tmp_path / "test.ref")]).score

    assert status == 0
    assert bleu(out.splitlines()) > max(bleu(read_lines(f)) for f in tmp_path.glob("test/*")) + 5


def test_saved_weights_give_the_same_lines_whatever_the_order_of_the_files(run):
    _, tuned, notices = run(*TUNED, "--save-weights", "w.json")
    assert "Cross-validated dev BLEU" in notices
    assert run("test/c.en", "test/a.en", "test/b.en", "--weights", "w.json") == (0, tuned, "")


def test_files_saved_on_windows_give_the_same_lines(run, tmp_path):
    clean = run("test")
    path = tmp_path / "test/a.en"
    path.write_bytes("\r\n".join(read_lines(path)).encode("utf-16"))
    assert run("test") == clean


def test_nbest_output_is_valid_input(run, tmp_path):
    assert run("test", "--nbest", "3", "-o", "rows.tsv")[:2] == (0, "")
    rows = [row.split("\t") for row in read_lines(tmp_path / "rows.tsv")]
    assert [int(line) for line, rank, _, _ in rows if rank == "1"] == list(range(1, 41))
    assert {rank for _, rank, _, _ in rows} == {"1", "2", "3"}
    assert len(run("rows.tsv", "test/a.en")[1].splitlines()) == 40


def test_the_report_draws_the_lines_asked_for(run, tmp_path):
    assert run(*TUNED, "--report", "pages", "--report-line", "7")[0] == 0
    page = (tmp_path / "pages/report.html").read_text("utf-8")
    assert page.count("<details") == 1
    assert 'id="line-7"' in page


@pytest.mark.parametrize("short", ["test/b.en", "dev/b.en", "dev.ref"])
def test_a_file_one_line_short_is_refused_with_its_name_and_both_counts(run, tmp_path, short):
    write_lines(tmp_path / short, read_lines(tmp_path / short)[1:])
    status, out, message = run(*TUNED, "-o", "out.en")
    assert (status, out) == (2, "")
    assert f"has 40 lines but {short} has 39" in message
    assert not (tmp_path / "out.en").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test", "--dev", "dev"], "go together"),
        (["missing.en"], "Cannot read missing.en"),
        (["test.ref", *TUNED], "dev has no test.ref"),
        (["test.ref", "test"], "test.ref is named as a reference"),
        (["test", "-o", "test/a.en"], "cannot write there"),
        ([*TUNED, "--save-weights", "dev.ref"], "cannot write there"),
        (["test", "--weights", "dev.ref"], "holds no saved combination weights"),
        (["test", "--weights", "w.json", "--aligner", "cla"], "holds every setting"),
        (["test", "--report", "r.html", "--report-line", "41"], "past the last line"),
    ],
)
def test_a_mistake_gives_one_sentence_and_status_2(run, arguments, message):
    status, out, said = run(*arguments)
    assert (status, out, said.count("\n")) == (2, "", 1)
    assert message in said


def test_combining_imports_neither_jax_nor_flax():
    code = (
        "import sys, jaxmt.cli.app, jaxmt.io.outputs, jaxmt.reports.combination;"
        "sys.exit(bool({'jax', 'flax'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", ["test/a.en", "dev/b.en", "dev.ref"])
def test_blank_lines_at_the_end_are_forgiven_unless_a_line_is_missing(run, tmp_path, name):
    clean, lines = run(*TUNED, "--method", "mbr"), read_lines(tmp_path / name)
    write_lines(tmp_path / name, [*lines, "", " "])
    assert run(*TUNED, "--method", "mbr") == clean
    write_lines(tmp_path / name, [*lines[1:], "", ""])
    assert "must match line for line" in run(*TUNED)[2]


@pytest.mark.parametrize(
    ("name", "message"),
    [("ref-B.en", "named as a reference"), ("human.en", "human.en is a reference")],
)
def test_a_reference_among_the_systems_is_refused(run, tmp_path, name, message):
    for split in "dev", "test":
        write_lines(tmp_path / split / name, map(str.upper, read_lines(tmp_path / f"{split}.ref")))
    status, out, said = run(*TUNED)
    assert (status, out, message in said) == (2, "", True)
