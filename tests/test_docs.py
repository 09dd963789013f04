"""The examples of today's manual and of release 1.0's are run. Those that train are parsed."""

import inspect
import re
import shlex
import shutil
from dataclasses import replace
from glob import glob
from operator import attrgetter
from pathlib import Path

import polib
import pytest
import sacrebleu
import typer

import jaxmt
from jaxmt.cli.app import app
from jaxmt.combine.pool import one_best
from jaxmt.config.loading import load_config
from jaxmt.data.generated import generate_pairs
from jaxmt.data.generated_names import generate_names
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines
from jaxmt.store.model import Model
from jaxmt.translit.training import train_transliterator
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MANUALS = "\n".join(
    page.read_text("utf-8")
    for page in [*PAGES, ROOT / "tests/manual-1.0.md"]
    if page.name != "tutorial-fusion.md"  # which has a test of its own
)
COMMANDS = dict.fromkeys(
    " ".join(line.split("  #")[0].replace("python -m jaxmt.main", "jaxmt run").split())
    for block in re.findall(r"```sh\n(.*?)```", MANUALS, re.S)
    for line in block.replace("\\\n", "").splitlines()
    if re.match(r"(echo .*\| )?jaxmt |python -m jaxmt", line)
)
PROGRAMS = dict.fromkeys(re.findall(r"```python\n(.*?)```", MANUALS, re.S))
NOT_RUN = re.compile(r"^jaxmt (run|serve|import-fairseq) |hf:")  # they train, listen or download

CHINESE, ENGLISH = map(list, zip(*generate_pairs(12), strict=True))
NAMES = [*generate_names(200), ("约翰·史密斯", "John Smith")]
# Each system gets a word wrong in a different third of the lines, so a vote restores them all.
SYSTEMS = {
    name: [
        re.sub(r" \w+", " oops", line, count=1) if number % 3 == third else line
        for number, line in enumerate(ENGLISH)
    ]
    for third, name in enumerate("abc")
}


@pytest.fixture(scope="module")
def manual_files(smoke_run, tmp_path_factory):
    """A folder with the files that the manual speaks of."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(smoke_run.parent, folder / "runs", symlinks=True)
    for name in "nn_concat", "a", "b":
        (folder / "runs" / name).symlink_to(smoke_run.name)
    (folder / "runs/baseline").mkdir(exist_ok=True)
    model = Model.load(smoke_run / "model")
    model.save(folder / "runs/baseline/model")
    replace(model, right_to_left=True).save(folder / "runs/baseline/model-right-to-left")
    train_transliterator(NAMES, "zh", "en").save(folder / "runs/translit_zh_en/model")
    train_transliterator([pair[::-1] for pair in NAMES]).save(folder / "runs/translit_en_zh/model")
    (folder / "names").symlink_to("runs/translit_zh_en")

    segments = "".join(f'<seg id="{at}">{line}</seg>' for at, line in enumerate(ENGLISH, 1))
    files = {
        "test.zh manual.zh my-corpus/train.zh my-corpus/dev.zh": CHINESE,
        "test.en my-corpus/train.en my-corpus/dev.en ref.en ref-A.en ref-B.en": ENGLISH,
        **{f"{n}.en test/{n} dev/{n} later/{n}": lines for n, lines in SYSTEMS.items()},
        "out.en systems/mine.en out/a.mt03.en out/a.mt04.en out/a.mt05.en": SYSTEMS["a"],
        "systems/Online-B.en": SYSTEMS["b"],
        "mt03.sgm mt04.sgm mt05.sgm": [
            f'<refset><doc sysid="A" docid="1">{segments}</doc></refset>'
        ],
        "app.po": [f'msgid "{line}"\nmsgstr ""\n' for line in CHINESE],
        "guide.txt": [f"- {line}" for line in CHINESE],
        "terms.tsv": ["苏州\tSuzhou"],
        "test.tsv": [f"{english}\t{chinese}" for chinese, english in NAMES],
        "names.txt": [english for _, english in NAMES],
        "answers.txt ref-1.zh ref-2.zh": [chinese for chinese, _ in NAMES],
    }
    for paths, lines in files.items():
        for path in (folder / name for name in paths.split()):
            path.parent.mkdir(exist_ok=True)
            write_lines(path, lines)
    return folder


def translates(words, printed):
    if "-i" not in words:  # a sentence that the smoke model has no words for
        return printed == jaxmt.load(words[1]).translate(["我喜欢学习中文。"])
    if "app.po" in words:
        printed = [entry.msgstr for entry in polib.pofile("\n".join(printed)).fuzzy_entries()]
    if "markdown" in words:
        printed = [line[2:] for line in printed if line.startswith("- ")]
    if "--nbest" in words:
        printed = [row.split("\t")[3] for row in printed if row.split("\t")[1] == "1"]
    if any("right-to-left" in word for word in words):  # which only pretends to be
        return len(printed) == len(ENGLISH) and all(printed)
    return len(printed) == len(ENGLISH) and sacrebleu.corpus_bleu(printed, [ENGLISH]).score > 70


def evaluates(words, printed):
    if "test.tsv" in words or "--names" in words:
        return re.search(r"(?i)\bacc\b.*?\b(1\.0|0\.[89])", " ".join(printed))
    lines = jaxmt.load("runs/nn_concat").translate(CHINESE) if "--model" in words else SYSTEMS["a"]
    return f"{sacrebleu.corpus_bleu(lines, [ENGLISH]).score:.2f}" in " ".join(printed)


IS_RIGHT = {
    "translate": translates,
    "evaluate": evaluates,
    "combine": lambda words, printed: printed == ENGLISH,
    "score": lambda words, printed: [-10 < float(each) <= 0 for each in printed] == [True] * 12,
    "transliterate": lambda words, printed: printed == ["约翰·史密斯"],
    "check": lambda words, printed: re.search(r"\b12\b", " ".join(printed)),
}


@pytest.mark.parametrize("line", [line for line in COMMANDS if not NOT_RUN.search(line)])
def test_a_command_gives_the_right_result(line, manual_files, command, monkeypatch):
    monkeypatch.chdir(manual_files)
    piped = ""
    for program, *words in map(shlex.split, line.split(" | ")):
        if program == "echo":
            piped = " ".join(words)
            continue
        expanded = [path for word in words for path in sorted(glob(word)) or [word]]  # noqa: PTH207
        finished = command(*expanded, stdin=piped)
        assert finished.returncode == 0, finished.stderr
        piped = finished.stdout
    printed = piped.splitlines()
    if "-o" in words and (output := Path(words[words.index("-o") + 1])).is_file():
        printed = read_lines(output)
        write_lines(Path("test.en"), ENGLISH)  # which one example replaces
    if words[0] in IS_RIGHT:
        assert IS_RIGHT[words[0]](words, printed), "\n".join(printed)


@pytest.mark.parametrize("line", [line for line in COMMANDS if NOT_RUN.search(line)])
def test_a_long_command_parses_and_its_settings_take_effect(line, monkeypatch):
    monkeypatch.chdir(ROOT)
    _, name, *words = shlex.split(line.split(" | ")[-1])
    given = typer.main.get_command(app).commands[name].make_context(name, words).params
    if name == "run":
        _, config = load_config(given["config"], given["assignments"] or [])
        for key, _, text in (each.partition("=") for each in given["assignments"] or []):
            value = attrgetter(key)(config)
            if isinstance(value, tuple):
                assert ",".join(map(str, value)) == text
            elif isinstance(value, float):
                assert value == float(text)
            else:
                assert str(value).lower() == text.lower()


class Recorded:
    """A `System` that gives one of `SYSTEMS`."""

    def __init__(self, lines):
        self.lines = lines

    def nbest(self, lines, n):
        return one_best(self.lines)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda text: text.strip().splitlines()[-1][:40])
def test_a_python_example_runs(program, manual_files, monkeypatch):
    def run_without_training(config, *, data=None, settings=None, **options):
        inspect.signature(real_run).bind(config, data=data, settings=settings, **options)
        load_config(config, [f"{key}={value}" for key, value in (settings or {}).items()])
        return "runs/nn_concat"

    real_run = jaxmt.run
    monkeypatch.setattr(jaxmt, "run", run_without_training)
    monkeypatch.chdir(manual_files)
    # What the examples leave to the reader.
    variables = {
        "jaxmt": jaxmt,
        "dev_lines": SYSTEMS,
        "reference_lines": ENGLISH,
        "test": {name: one_best(lines) for name, lines in SYSTEMS.items()},
        "members": {name: Recorded(lines) for name, lines in SYSTEMS.items()},
        "pairs": [pair[::-1] for pair in NAMES],
    }
    exec(program, variables)
    if "get_config" in variables:
        Path("example.py").write_text(program, encoding="utf-8")
        assert load_config("example.py")[1] == variables["get_config"]("default")
    if "combined" in variables:
        assert variables["combined"] == ENGLISH


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", [name for name in jaxmt.__all__ if name.islower()])
def test_the_api_page_gives_a_functions_parameters_in_order(name):
    [shown] = re.findall(rf"\| `{name}\(([^)]*)\)`", (ROOT / "docs/api.md").read_text("utf-8"))
    actual = list(inspect.signature(getattr(jaxmt, name)).parameters)
    shown_names = re.findall(r"(\w+)(?:=[^,]*)?", shown)
    assert shown_names == (actual[: len(shown_names)] if shown.endswith("...") else actual)
