"""The options around a run, and the small commands beside it."""

import re
import tomllib
from collections import Counter

import pytest

from jaxmt.errors import UserError
from jaxmt.text.direction import Languages
from tests.conftest import ROOT


def planned(command, *options):
    result = command("run", "--dry-run", *options)
    assert result.returncode == 0, result.stderr
    return re.findall(r"^  (build|reuse|resume) +(\w+) +(.*)", result.stdout, re.M), result.stdout


def test_a_dry_run_lists_the_stages_that_the_run_then_builds(command, smoke_run, tmp_path):
    stages, printed = planned(command, "--config", "nn_concat:smoke", "--workdir", tmp_path / "new")
    built = (smoke_run / ".stages.txt").read_text().split()
    kinds = Counter(kind for _, kind, _ in stages)
    assert kinds == Counter(name.split("-")[0] for name in built) | Counter(encode=1)
    assert {action for action, _, _ in stages} == {"build"}
    assert re.search(r"^  fusion\.method +concat +One of average", printed, re.M)
    assert not (tmp_path / "new").exists()


def test_a_dry_run_tells_what_a_change_leaves_to_reuse(command, smoke_run):
    options = ["--config", "nn_concat:smoke", "--workdir", smoke_run.parent]
    assert {action for action, _, _ in planned(command, *options)[0]} == {"reuse"}
    stages, _ = planned(command, *options, "--set", "fusion.gate_dim=7")
    assert [stage for stage in stages if stage[0] != "reuse"] == [
        ("build", "fuse", "N-N concat"),
        ("build", "evaluate", "N-N concat"),
    ]


def test_a_dry_run_gives_the_settings_as_they_are_fitted(command, tmp_path):
    def settings(*assignments):
        options = ["--config", "transformer", "--data", "sample:generated", "--workdir", tmp_path]
        printed = planned(command, *options, *(f"--set={each}" for each in assignments))[1]
        return dict(re.findall(r"^  (\w+\.[\w.]+) +(\S+)", printed, re.M))

    assert settings("budget=0.1")["train.epochs"] != settings()["train.epochs"]
    tuned = settings(f"train.init_from={ROOT}/tests/store/huggingface/marian:zh-en")
    assert float(tuned["train.learning_rate"]) <= 2e-3 < float(settings()["train.learning_rate"])
    assert "model.dim" not in tuned


def test_a_dry_sweep_counts_shared_stages_once(command, tmp_path):
    options = ["--config", "baseline:smoke", "--workdir", tmp_path, "--direction", "en-zh"]
    stages, printed = planned(command, *options, "--sweep", "decode.beam=1,2")
    assert [action for action, kind, _ in stages if kind == "train"] == ["build", "reuse"]
    assert [action for action, kind, _ in stages if kind == "evaluate"] == ["build", "build"]
    assert re.search(r"data\.source +en .*decode\.beam +1 \| 2 ", printed, re.S)


@pytest.mark.parametrize(
    ("options", "last"),
    [
        ("baseline:smoke --monolingual mono.en", "back-translation"),
        ("distill:smoke", "student"),
        ("glyph_study:smoke", "shuffled auxiliary"),
        ("fusion_study:smoke", "1-N gate"),
        ("translit_en_zh:smoke", "Network, HMM"),
    ],
)
def test_a_dry_run_goes_through_every_kind_of_run(command, tmp_path, monkeypatch, options, last):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mono.en").write_text("Hello.\n")
    stages, _ = planned(command, "--config", *options.split())
    assert any(label.startswith(last) for _, _, label in stages)
    assert stages[-1][1] in ("evaluate", "names")


def test_configs_and_version_tell_what_is_installed(command):
    listed = dict(line.split(maxsplit=1) for line in command("configs").stdout.splitlines())
    assert listed.keys() == {path.stem for path in ROOT.glob("configs/*.py")}
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert command("--version").stdout == f"jaxmt {version}\n"


@pytest.mark.parametrize(
    ("text", "languages"),
    [("en-zh", ("en", "zh")), ("zh_Hant-en", ("zh_Hant", "en")), ("en:zh-TW", ("en", "zh-TW"))],
)
def test_a_direction_is_two_languages(text, languages):
    assert Languages.parse(text) == languages


@pytest.mark.parametrize("text", ["zh", "zh-TW-en", "zh-", "zh:en:fr"])
def test_an_ambiguous_direction_is_refused(text):
    with pytest.raises(UserError, match="two languages"):
        Languages.parse(text)


@pytest.mark.parametrize(
    "line",
    [
        "translate MODEL",
        "score MODEL --source a --target a",
        "evaluate --model MODEL --source a --ref a",
        "export MODEL -o out",
        "serve MODEL --port 0",
    ],
)
def test_a_model_of_the_other_direction_is_refused(command, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_text("Hello there, my friend.\n")
    (tmp_path / "MODEL").symlink_to(ROOT / "tests/format-1/mixed-fusion")
    result = command(*line.split(), "--direction", "en-zh")
    assert result.stderr == "jaxmt: MODEL translates zh-en, not en-zh.\n"


def test_a_direction_chooses_a_multilingual_models_languages():
    from jaxmt.store.opening import open_model

    folder = ROOT / "tests/store/huggingface/m2m100"
    chosen, other = (open_model(folder, direction).digest for direction in ("en-zh", "zh-en"))
    assert chosen == open_model(f"{folder}:en-zh").digest != other
    with pytest.raises(UserError, match="translates zh-en, not en-zh"):
        open_model(f"{folder}:zh-en", "en-zh")


def test_check_and_transliterate_take_the_direction_too(command, tmp_path):
    printed = command("check", "sample:generated", "--direction", "en-zh").stdout
    assert re.search(r"from \S+train\.en, \S+train\.zh", printed)
    names = ROOT / "tests/format-1/transliterator"
    codes = [
        command("transliterate", names, "--direction", d).returncode for d in ("en-zh", "zh-en")
    ]
    assert codes == [0, 2]
