"""Every command that the manual shows is parsed, and the quick ones are run."""

import io
import re
import shlex
import shutil
import sys
from dataclasses import replace
from glob import glob
from pathlib import Path

import pytest
import typer

import jaxmt
from jaxmt.cli.app import app, main
from jaxmt.config.loading import load_config
from jaxmt.data.generated import generate_pairs
from jaxmt.data.generated_names import generate_names
from jaxmt.io.files import write_lines
from jaxmt.store.model import Model
from jaxmt.translit.training import train_transliterator
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINES = [
    line.split("  #")[0].strip().replace("python -m jaxmt.main", "jaxmt run")
    for page in PAGES
    for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.S)
    for line in block.replace("\\\n", "").splitlines()
    if re.match(r"(echo .*\| )?jaxmt |python -m jaxmt", line)
]
SLOW = ("jaxmt run", "jaxmt serve", "jaxmt import-fairseq")


@pytest.fixture(scope="module")
def folder(smoke_run, tmp_path_factory):
    """The files that the manual speaks of."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(smoke_run.parent, folder / "runs", symlinks=True)
    for name in "nn_concat", "a", "b":
        (folder / "runs" / name).symlink_to(smoke_run.name)
    (folder / "runs/baseline").mkdir(exist_ok=True)
    model = Model.load(smoke_run / "model")
    model.save(folder / "runs/baseline/model")
    replace(model, right_to_left=True).save(folder / "runs/baseline/model-right-to-left")
    names = [*generate_names(200), ("约翰·史密斯", "John Smith")]
    train_transliterator(names, "zh", "en").save(folder / "runs/translit_zh_en/model")
    train_transliterator([pair[::-1] for pair in names]).save(folder / "runs/translit_en_zh/model")

    chinese, english = zip(*generate_pairs(12), strict=True)
    segments = "".join(f'<seg id="{at}">{line}</seg>' for at, line in enumerate(english, 1))
    sgml = f'<refset><doc sysid="A" docid="1">{segments}</doc></refset>'
    kinds = {
        "test.zh manual.zh my-corpus/train.zh my-corpus/dev.zh": chinese,
        "test.en my-corpus/train.en my-corpus/dev.en ref.en ref-A.en ref-B.en out.en": english,
        "a.en b.en c.en systems/Online-B.en systems/mine.en": english,
        "test/a test/b dev/a dev/b later/a later/b": english,
        "out/a.mt03.en out/a.mt04.en out/a.mt05.en": english,
        "mt03.sgm mt04.sgm mt05.sgm": [sgml],
        "terms.tsv": ["苏州\tSuzhou"],
        "test.tsv": [f"{english}\t{chinese}" for chinese, english in names],
        "names.txt": [english for _, english in names],
        "answers.txt ref-1.zh ref-2.zh": [chinese for chinese, _ in names],
    }
    for paths, lines in kinds.items():
        for path in (folder / name for name in paths.split()):
            path.parent.mkdir(exist_ok=True)
            write_lines(path, lines)
    return folder


@pytest.mark.parametrize("line", [line for line in LINES if not line.startswith(SLOW)])
def test_a_quick_command_succeeds_and_gives_a_result(line, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    piped = ""
    for command in line.split(" | "):
        program, *words = shlex.split(command)
        if program == "echo":
            piped = " ".join(words)
            continue
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        expanded = [path for word in words for path in sorted(glob(word)) or [word]]  # noqa: PTH207
        with pytest.raises(SystemExit) as exit:
            main(expanded)
        piped, notices = capsys.readouterr()
        assert exit.value.code == 0, notices
    if "-o" in words:
        piped = Path(words[words.index("-o") + 1]).read_text("utf-8")
    assert piped.strip()


@pytest.mark.parametrize("line", [line for line in LINES if line.startswith(SLOW)])
def test_a_slow_command_names_only_options_and_settings_that_exist(line, monkeypatch):
    monkeypatch.chdir(ROOT)
    _, name, *words = shlex.split(line)
    given = typer.main.get_command(app).commands[name].make_context(name, words).params
    assert given.keys() & {"config", "models", "checkpoint"}
    if name == "run":
        load_config(given["config"], given["assignments"] or [])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_page_lists_every_function():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in jaxmt.__all__ if not re.search(rf"[`.]{name}\b", page)] == []
