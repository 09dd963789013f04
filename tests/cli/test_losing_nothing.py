"""No command loses a file, and a fault in what it reads or writes shows before the work."""

import os
import shutil
import subprocess
import sys

import pytest

import jaxmt
from jaxmt.experiments.run_folder import RunFolder
from jaxmt.experiments.stages import Stages
from jaxmt.inference.translator import Translator
from jaxmt.translit.transliterator import Transliterator
from tests import tiny
from tests.conftest import ROOT

NAMES = ROOT / "tests/format-1/transliterator"
JAXMT = f"{sys.executable} -c 'from jaxmt.cli.app import main; main()'"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.txt", "b.txt", "ref.txt":
        (tmp_path / name).write_text(f"a b c d {name[0]}\n")


@pytest.fixture
def model(tmp_path):
    with RunFolder(Stages(tmp_path), "run").publishing("tiny", tiny.model()) as draft:
        (draft / "results.json").write_text("the run's")
    return tmp_path / "run/model"


@pytest.fixture
def no_work(monkeypatch):
    def fail(*arguments, **options):
        pytest.fail("the work began")

    for name in "search", "score":
        monkeypatch.setattr(Translator, name, fail)
    monkeypatch.setattr(Transliterator, "search", fail)
    monkeypatch.setattr("jaxmt.combine.combiner.Combiner.decide", fail)
    monkeypatch.setattr("jaxmt.metrics.evaluation.evaluate", fail)


def shell(line, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.run(line, shell=True, capture_output=True, env=environment)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


WRITERS = {
    "translate": ["translate", "run", "-i", "a.txt", "-o"],
    "score": ["score", "run", "--source", "a.txt", "--target", "b.txt", "-o"],
    "transliterate": ["transliterate", NAMES, "-i", "a.txt", "-o"],
    "combine": ["combine", "a.txt", "b.txt", "-o"],
    "combine's weights": ["combine", "a.txt", "b.txt", "--save-weights"],
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_harmful_or_impossible_output_is_refused_at_once(
    command, model, no_work, tmp_path, writer
):
    before = contents(tmp_path)
    for output in "a.txt", "run/model/model.json", "missing/out.txt":
        result = command(*WRITERS[writer], output)
        assert (result.returncode, output in result.stderr) == (2, True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("writer", ["translate", "transliterate"])
def test_a_bad_byte_on_the_last_line_is_refused_before_any_work(
    command, model, no_work, tmp_path, writer
):
    (tmp_path / "a.txt").write_bytes("我喜欢猫\n".encode() * 100_000 + b"\xff\n")
    result = command(*WRITERS[writer], "out.txt", "--encoding", "utf-8")
    assert (result.returncode, "line 100001" in result.stderr.replace(",", "")) == (2, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "a.txt", "--ref", "ref.txt", "--report", "run"],
        ["combine", "a.txt", "b.txt", "--report", "run"],
        ["evaluate", "results.json", "--ref", "ref.txt", "--report", "."],
        ["evaluate", "a.txt", "--ref", "ref.txt", "--report", "b.txt/report"],
    ],
)
def test_a_report_is_refused_over_a_run_or_an_input(command, model, no_work, tmp_path, arguments):
    shutil.copy("a.txt", "results.json")
    before = contents(tmp_path)
    assert command(*arguments).returncode == 2
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_a_report_moves_aside_what_it_did_not_write_and_renews_its_own(command, tmp_path):
    (tmp_path / "results.json").write_text("mine")
    for system in "a.txt", "b.txt":
        assert command("evaluate", system, "--ref", "ref.txt", "--report", ".").returncode == 0
    assert [path.read_text() for path in tmp_path.rglob("*-old-*")] == ["mine"]
    assert "b.txt" in (tmp_path / "results.json").read_text()


def test_dev_stdout_appends_and_a_redirected_input_is_not_replaced(tmp_path):
    assert shell(f"{JAXMT} combine a.txt b.txt -o /dev/stdout >> ref.txt").returncode == 0
    first, second = (tmp_path / "ref.txt").read_text().splitlines()
    assert (first, second[:7]) == ("a b c d r", "a b c d")

    assert b"already uses" in shell(f"{JAXMT} translate run -o a.txt < a.txt").stderr
    assert (tmp_path / "a.txt").read_text() == "a b c d a\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("arguments", ["evaluate a.txt --ref ref.txt", "--help"])
def test_standard_output_on_a_full_disk_gives_one_sentence(arguments):
    result = shell(f"{JAXMT} {arguments} > /dev/full")
    [message] = result.stderr.splitlines()
    assert (result.returncode, b"no space left" in message) == (2, True)


@pytest.mark.slow
def test_a_model_is_saved_and_opened_with_no_home_in_a_locale_that_is_not_utf_8(tmp_path):
    script = "import jaxmt, pathlib, sys; from tests import tiny; path = pathlib.Path(sys.argv[1]);"
    script += "tiny.model().save(path); print(jaxmt.load(path).score(['a'], ['b'])[0])"
    folder = os.fsdecode("模型".encode("gbk"))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}

    result = shell(f'{sys.executable} -c "{script}" "$NAME"', NAME=folder, **locale, **homeless)

    assert result.stderr == b""
    assert float(result.stdout) == pytest.approx(Translator([tiny.model()]).score(["a"], ["b"])[0])


def test_importing_into_a_folder_in_use_is_refused_before_reading(model):
    with pytest.raises(jaxmt.UserError, match="exists already"):
        jaxmt.import_fairseq("missing.pt", "missing", "missing", model)
