"""Runs that are made longer, mended, tidied, damaged, moved or fine-tuned keep their work."""

import gzip
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxmt
from jaxmt.config import recipes
from jaxmt.config.loading import load_config
from jaxmt.data.generated import generate_pairs
from jaxmt.data.generated_names import generate_names
from jaxmt.errors import UserError
from jaxmt.experiments import training_stages
from jaxmt.experiments.fine_tuning import fine_tuning_settings
from jaxmt.io.owned import updating
from jaxmt.io.writing import write_lines
from jaxmt.store.checkpoints import checkpoint_steps, load_model, read_progress
from jaxmt.training.interrupts import Stopped

pytestmark = pytest.mark.slow

SHAPE = {
    "data.placeholders": False,
    **{f"model.{name}_dim": 16 for name in ("source_embedding", "target_embedding", "output")},
    "model.encoder_dim": 8,
    "model.decoder_dim": 16,
}
# No validation falls on step 40, and a quarter of 40 steps would cut the warm-up.
TRAINING = {
    "train.epochs": 100,
    "train.max_steps": 40,
    "train.schedule": "plateau",
    "train.validate_every": 25,
    "train.batch_sentences": 8,
    "train.precision": "float32",
}


def run(folder, **changes):
    """Run on the corpus and in the work folder that `folder` holds. Keywords are `train.*`."""
    shape = {} if "init_from" in changes else SHAPE
    others = changes.pop("others", {})
    settings = shape | TRAINING | {f"train.{key}": value for key, value in changes.items()} | others
    places = {"data": folder / "corpus", "workdir": folder / "runs"}
    return Path(jaxmt.run("baseline:smoke", **places, settings=settings))


def weights(spec):
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(load_model(spec).params)])


def flip_a_byte(folder):
    path = max(folder.rglob("d/*"), key=lambda path: path.stat().st_size)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "corpus").mkdir()
    for name, pairs in ("train", generate_pairs(100)), ("dev", generate_pairs(4, seed=1)):
        for language, lines in zip(("zh", "en"), zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"corpus/{name}.{language}", lines)
    run(folder)
    return folder


@pytest.fixture
def here(finished, tmp_path):
    """A moved copy of the corpus and of its run of 40 steps."""
    return shutil.copytree(finished, tmp_path / "moved", symlinks=True)


@pytest.fixture
def base(here):
    return here / "runs/baseline-smoke"


@pytest.fixture
def steps_taken(monkeypatch):
    taken, advance = [], training_stages.Trainer.advance

    def counting(self, steps, tick):
        taken.extend(range(self.progress.step, self.progress.step + steps))
        return advance(self, steps, tick)

    monkeypatch.setattr(training_stages.Trainer, "advance", counting)
    return taken


@pytest.mark.parametrize("workdir", ["plain", pytest.param("url", marks=pytest.mark.slow)])
def test_40_steps_extended_to_60_give_the_weights_of_60_straight_steps(here, workdir, steps_taken):
    if workdir == "url":
        places = {"data": here / "corpus", "workdir": f"file://{here}/bucket"}
        local = Path(jaxmt.run("baseline:smoke", **places, settings=SHAPE | TRAINING))
        shutil.rmtree(local.parent)
        steps_taken.clear()
        longer = SHAPE | TRAINING | {"train.max_steps": 60}
        extended = weights(jaxmt.run("baseline:smoke", **places, settings=longer))
    else:
        extended = weights(run(here, max_steps=60))
    assert steps_taken == [*range(40, 60)]

    shutil.rmtree(here / "runs")
    straight = run(here, max_steps=60)

    assert read_progress(straight).best_step == 60
    np.testing.assert_array_equal(extended, weights(straight))


@pytest.mark.parametrize("change", [{"keep_checkpoints": 1}, {"patience": 99}, {"epochs": 200}])
def test_a_setting_that_changes_no_step_retrains_nothing(here, base, steps_taken, change):
    before = weights(base)
    np.testing.assert_array_equal(weights(run(here, **change)), before)
    assert not steps_taken
    assert not list(base.glob("model-old-*"))


def test_a_run_that_stopped_early_goes_on_with_more_patience(here, steps_taken, monkeypatch):
    monkeypatch.setattr("jaxmt.training.loop.validate", lambda *_: (2.0, 0.0))
    for patience, last in (1, 2), (3, 4):
        run(here, schedule="constant", validate_every=1, patience=patience)
        assert steps_taken == [*range(last)]


def test_a_linear_schedule_goes_on_with_a_notice_unless_told_not_to(here, steps_taken, capsys):
    run(here, schedule="linear", max_steps=4)
    run(here, schedule="linear", max_steps=6)
    assert steps_taken == [*range(6)]
    assert "its learning rate fell toward zero at step 4" in capsys.readouterr().err

    steps_taken.clear()
    run(here, schedule="linear", max_steps=6, others={"extend": False})
    assert steps_taken == [*range(6)]
    assert "starting from step 0" in capsys.readouterr().err


def test_a_typo_mended_in_dev_keeps_the_model_and_scores_it_anew(here, base, steps_taken, capsys):
    before, dev = load_model(base), here / "corpus/dev.en"
    dev.write_text(dev.read_text().replace("chairs", "books").replace(" do ", " "))

    after = load_model((run(here) / "checkpoints").resolve().parent)

    assert not steps_taken
    assert after.digest == before.digest
    assert "another dev set chose its best checkpoint" in capsys.readouterr().err
    sides = (jaxmt.read_lines(here / f"corpus/dev.{language}") for language in ("zh", "en"))
    loss = jaxmt.load(base).loss(*sides)
    assert before.provenance["dev"]["loss"] != pytest.approx(loss, abs=1e-4)
    assert after.provenance["dev"]["loss"] == pytest.approx(loss, abs=1e-4)


def test_a_typo_mended_in_the_dev_names_does_not_train_jscm_again(tmp_path, capsys):
    settings = {"systems": "jscm", "compare_orders": ""}
    for name, seed in ("train", 0), ("dev", 1), ("dev", 2):
        write_lines(tmp_path / f"{name}.tsv", map("\t".join, generate_names(100, seed)))
        if name == "dev":
            jaxmt.run(
                "translit_en_zh:smoke", data=tmp_path, workdir=tmp_path / "w", settings=settings
            )
    assert capsys.readouterr().err.count("Training JSCM") == 1


def test_a_tidied_run_keeps_its_model_through_a_harmless_change(here, base, steps_taken):
    before, dev = weights(base), here / "corpus/dev.en"
    shutil.rmtree((base / "checkpoints").resolve())
    np.testing.assert_array_equal(weights(run(here, keep_checkpoints=2)), before)
    dev.write_text(dev.read_text().replace("chairs", "books"))
    np.testing.assert_array_equal(weights(run(here)), before)
    assert not steps_taken


def test_a_corpus_saved_another_way_builds_nothing(here, capsys):
    plain = here / "corpus/train.zh"
    resaved = plain.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig")
    plain.with_suffix(".zh.gz").write_bytes(gzip.compress(resaved))
    plain.unlink()
    run(here, others={"data.encoding": "utf-8"})
    assert "Built 0 stages" in capsys.readouterr().err


def test_a_run_does_not_delete_files_of_its_own_that_it_now_reads(here, base):
    with updating(base, "run") as draft:
        shutil.copytree(here / "corpus", draft / "split")
    run(here, others={"data.corpus": base / "split"})
    assert len(list(base.glob("split/*"))) == 4


def test_a_run_whose_checkpoints_were_deleted_builds_nothing(here, base, capsys):
    shutil.rmtree((base / "checkpoints").resolve())
    run(here)
    assert "Built 0 stages" in capsys.readouterr().err
    np.testing.assert_array_equal(weights(f"{base}:best"), weights(base))


@pytest.mark.parametrize(
    ("part", "again"), [("checkpoints/40/model", 15), ("checkpoints/25/trainer", 0), ("model", 0)]
)
def test_a_flipped_byte_in_a_finished_stage_is_mended(here, base, steps_taken, part, again):
    before = weights(base)
    flip_a_byte((base / "checkpoints").resolve().parent / part)

    run(here)

    assert len(steps_taken) == again
    np.testing.assert_array_equal(weights(base), before)
    for step in checkpoint_steps(base):
        assert load_model(f"{base}:{step}").provenance["updates"] == step


def test_a_rerun_that_is_stopped_leaves_the_checkpoints_of_the_model(here, base, monkeypatch):
    def stop(*_):
        raise Stopped

    before = weights(base)
    monkeypatch.setattr(training_stages, "train", stop)
    with pytest.raises(Stopped):
        run(here, seed=5)

    for choice in "best", "last":
        np.testing.assert_array_equal(weights(f"{base}:{choice}"), before)
    assert (base / "in-progress").resolve() != (base / "checkpoints").resolve().parent


def test_a_rerun_keeps_the_users_files_and_post_edits(here, base):
    own, edited = base / "translations/notes.txt", base / "translations/dev.baseline.txt"
    own.write_text("mine")
    edited.write_text("post-edited")

    run(here)
    assert (own.read_text(), edited.read_text()) == ("mine", "post-edited")

    run(here, others={"decode.max_len_a": 0, "decode.max_len_b": 1})
    assert len(edited.read_text().splitlines()) == 4
    assert own.read_text() == "mine"
    assert edited.with_name("dev.baseline-old-1.txt").read_text() == "post-edited"


def test_on_another_machine_a_run_is_evaluated_again_but_not_trained(here, monkeypatch):
    before = {path.name for path in here.glob("runs/stages/*")}
    monkeypatch.setattr(training_stages, "describe_machine", lambda: ["NVIDIA H100"])
    run(here)
    [new] = {path.name for path in here.glob("runs/stages/*")} - before
    assert new.startswith("evaluate-")


def test_no_fine_tuning_is_published_over_an_ancestor(here, base):
    before, brief = weights(base), {"max_steps": 2, "schedule": "constant"}
    first = run(here, init_from=base / "model", **brief)
    second = run(here, init_from=first / "model", **brief)
    copy = shutil.copytree(second / "model", here / "copy")
    third = run(here, init_from=copy, **brief)

    assert [each.name.count("-continued") for each in (first, second, third)] == [1, 2, 3]
    assert run(here, init_from=base / "model", **brief) == first
    np.testing.assert_array_equal(weights(base), before)
    assert not list(here.glob("runs/*/model-old-*"))


@pytest.mark.parametrize("rate", [1e6, 1.5])
def test_a_finite_divergence_stops_the_run_and_leaves_the_model(here, base, rate):
    before = weights(base)
    with pytest.raises(UserError, match=r"has diverged.*Lower train\.learning_rate"):
        run(here, learning_rate=rate, schedule="constant", warmup_steps=0, max_steps=10)
    np.testing.assert_array_equal(weights(base), before)


def test_a_fine_tuning_that_loses_on_dev_publishes_its_origin(here, base, capsys):
    train = here / "corpus/train.en"
    train.write_text("cups cups cups\n" * 100)

    folders = {run(here, init_from=base, learning_rate=0.01, max_steps=10) for _ in range(2)}

    [folder] = folders
    assert "is worse than that of before" in capsys.readouterr().err
    np.testing.assert_array_equal(weights(f"{folder}:best"), weights(base))
    assert load_model(f"{folder}:last").provenance["updates"] == 50


def test_a_fusion_that_loses_on_dev_publishes_a_member(here, base):
    settings = {
        "fusion.models": [base, base],
        "fusion.start": "random",
        "fusion.train.max_steps": 1,
    }
    folder = jaxmt.run("nn_concat:smoke", data=here / "corpus", workdir=here, settings=settings)
    np.testing.assert_array_equal(weights(folder), weights(base))


def test_a_decoding_setting_is_obeyed_though_it_is_the_default(here, base):
    wide = shutil.copytree(run(here, others={"decode.beam": 10}) / "model", here / "wide")
    beams = [
        load_model(run(here, init_from=wide, max_steps=2, others=others)).decode.beam
        for others in ({}, {"decode.beam": 5})
    ]
    assert beams == [10, 5]
    results = json.loads(Path(f"{base}-continued/results.json").read_bytes())
    assert {each["provenance"]["decoding"]["beam"] for each in results["systems"]} == {5}


@pytest.mark.parametrize(
    ("config", "assignments", "rates"),
    [
        ("baseline", [], (0.5 / 256, 4)),
        ("baseline", ["train.learning_rate=5e-3"], (5e-3, 4)),
        ("baseline:paper", [], (0.04, 1)),
        ("transformer", ["train.embedding_rate=12"], (0.5 / 256, 12)),
    ],
)
def test_fine_tuning_has_rates_of_its_own_unless_the_user_sets_them(config, assignments, rates):
    _, experiment = load_config(config, ["train.init_from=model", *assignments])
    train = fine_tuning_settings(experiment, recipes.lstm_of_width(256))
    assert (train.learning_rate, train.embedding_rate) == pytest.approx(rates)


def test_a_config_file_keeps_its_own_rate_and_beam(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "from jaxmt.config.settings import *\n"
        "get_config = lambda preset: Experiment(\n"
        "    train=TrainConfig(init_from='model', learning_rate=3e-5), decode=DecodeConfig(beam=5))"
    )
    _, config = load_config(str(path))
    assert fine_tuning_settings(config, config.model).learning_rate == 3e-5
    assert "decode.beam" in config.given


@pytest.mark.parametrize(
    ("origin", "ignored"),
    [
        ("train.init_from", "model.layers"),
        ("train.init_from", "target.vocabulary_size"),
        ("train.init_from", "fusion.train.epochs"),
        ("fusion.models", "train.epochs"),
        ("fusion.models", "source.vocabulary_size"),
    ],
)
def test_a_setting_that_saved_models_would_ignore_is_refused(tmp_path, origin, ignored):
    with pytest.raises(UserError, match=f"{ignored} would have no effect"):
        jaxmt.run("nn_concat:smoke", workdir=tmp_path, settings={origin: "a,b", ignored: 2})
