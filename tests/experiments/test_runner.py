import json
import shutil
import subprocess
import sys

import pytest

import jaxmt
from jaxmt.config.loading import load_config
from jaxmt.data.generated import generate_pairs
from jaxmt.experiments.runner import run_experiment
from jaxmt.io.writing import write_lines
from jaxmt.store.checkpoints import load_model
from jaxmt.store.model import Model
from tests.conftest import ROOT


@pytest.fixture
def workdir(smoke_run, tmp_path):
    """A moved copy of a work folder whose members are trained already."""
    return shutil.copytree(smoke_run.parent, tmp_path / "runs", symlinks=True)


def run(workdir, config, *assignments):
    return run_experiment(*load_config(f"{config}:smoke", assignments), workdir).evaluation


def stages(workdir, kind=""):
    return {
        path.parent.name: path.stat().st_mtime_ns
        for path in workdir.glob(f"stages/{kind}*/stage.json")
    }


def bleu(evaluation, name):
    return evaluation[name].average["bleu"].value


def corpus(folder, seed, count=300):
    folder.mkdir(exist_ok=True)
    for name, pairs in ("train", generate_pairs(count, seed)), ("dev", generate_pairs(8, seed + 1)):
        for language, lines in zip(("zh", "en"), zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"{name}.{language}", lines)
    return f"data.corpus={folder}"


def test_running_again_reuses_every_stage_and_prints_the_same_table(workdir):
    before, results = stages(workdir), workdir / "nn_concat-smoke/results.json"
    systems = json.loads(results.read_bytes())["systems"]
    module = [sys.executable, "-m", "jaxmt.main", "--config", "configs/nn_concat.py:smoke"]
    again = subprocess.run(
        [*module, "--workdir", workdir], cwd=ROOT, capture_output=True, text=True, check=True
    )

    assert stages(workdir) == before
    assert json.loads(results.read_bytes())["systems"] == systems
    assert [system["name"] for system in systems] == [
        "member 1",
        "member 2",
        "ensemble",
        "control 1",
        "control 2",
        "control ensemble",
        "N-N concat",
    ]
    members, controls, fused = systems[:2], systems[3:5], systems[-1]
    for member, control in zip(members, controls, strict=True):
        assert member["facts"]["updates"] < control["facts"]["updates"] == fused["facts"]["updates"]
    assert all(f"{system['bleu']:.2f}" in again.stdout for system in systems)
    assert systems[-1]["bleu"] > 90
    assert jaxmt.load(f"{workdir}/nn_concat-smoke:last").translate(["我买书。"]) == ["I buy books."]


@pytest.mark.slow
def test_a_study_trains_each_topology_from_the_same_members(workdir):
    members = stages(workdir, "train")
    chosen = ["fusions=N-1 attention,1-N weight", "ensembled=N-N concat", "random_start="]
    saved = ",".join(f"{workdir}/stages/{name}:best" for name in members)
    evaluation = run(workdir, "fusion_study", *chosen, f"fusion.models={saved}")

    fusions = ["N-1 attention", "1-N weight", "N-N concat", "2 x N-N concat"]
    assert all(bleu(evaluation, name) > 90 for name in [*fusions, "control ensemble"])
    updates = {evaluation[name].system.facts["updates"] for name in ["control 1", *fusions[:3]]}
    assert len(updates) == 1
    assert jaxmt.load(workdir / "fusion_study-smoke").translate(["我买书。"]) == ["I buy books."]


def test_the_baseline_is_the_first_member_and_new_decoding_settings_train_nothing(workdir, capsys):
    trained = stages(workdir, "train")
    first = run(workdir, "baseline")
    run(workdir, "baseline", "decode.beam=2")

    assert stages(workdir, "train") == trained
    assert bleu(first, "baseline") == bleu(run(workdir, "nn_concat"), "member 1")
    assert "is now model-old-1" in capsys.readouterr().err
    beams = [
        Model.load(workdir / "baseline-smoke" / name).decode.beam
        for name in ("model", "model-old-1")
    ]
    assert beams == [2, 5]


@pytest.mark.slow
def test_fine_tuning_keeps_the_vocabularies_and_changed_data_makes_a_new_stage(workdir, tmp_path):
    origin = workdir / "nn_concat-smoke/model"
    settings = [f"train.init_from={origin}", "train.max_steps=2"]
    run(workdir, "baseline", corpus(tmp_path / "new", seed=1), *settings)
    before, after = Model.load(origin), load_model(f"{workdir}/baseline-smoke:last")
    assert (after.architecture, after.sources) == (before.architecture, before.sources)
    assert after.provenance["updates"] == before.provenance["updates"] + 2

    count = len(stages(workdir, "train"))
    run(workdir, "baseline", corpus(tmp_path / "new", seed=2), *settings)
    assert len(stages(workdir, "train")) == count + 1


@pytest.mark.slow
def test_english_to_chinese_with_words_learns_and_writes_unspaced_text(tmp_path):
    languages = ["data.source=en", "data.target=zh", "data.placeholders=false"]
    run(tmp_path, "baseline", *languages, "source.units=words", "target.units=words")
    assert jaxmt.load(tmp_path / "baseline-smoke").translate(["We buy apples."]) == ["我们买苹果。"]


def test_a_run_that_starts_from_its_own_folder_leaves_it_and_can_be_run_again(workdir):
    settings = [f"train.init_from={workdir}/nn_concat-smoke:best", "train.max_steps=2"]
    origin = Model.load(workdir / "nn_concat-smoke/model").digest
    run(workdir, "nn_concat", *settings)
    before = stages(workdir)
    run(workdir, "nn_concat", *settings)

    assert stages(workdir) == before
    assert Model.load(workdir / "nn_concat-smoke/model").digest == origin
    assert load_model(f"{workdir}/nn_concat-smoke-continued:last").digest != origin


def test_finished_stages_that_lost_files_are_made_again(workdir, capsys):
    expected = bleu(run(workdir, "baseline"), "baseline")
    for pattern in "stages/*/output.json", "stages/*/subwords.model", "stages/train*/log.jsonl":
        for path in workdir.glob(pattern):
            path.write_bytes(path.read_bytes()[:100])
    assert bleu(run(workdir, "baseline"), "baseline") == expected
    assert capsys.readouterr().err.count("is made again") == 4


@pytest.mark.slow
def test_a_mixed_fusion_keeps_both_source_pipelines_and_no_glyph_network(workdir):
    evaluation = run(workdir, "nn_mixed")
    model = Model.load(workdir / "nn_mixed-smoke/model")

    assert [member.kind for member in model.architecture.members] == ["lstm", "transformer"]
    assert [source.units for source in model.sources] == ["subwords", "characters"]
    assert all(bleu(evaluation, name) > 90 for name in ["member 2", "ensemble", "N-N concat"])
    assert "glyph_loss" in evaluation["member 2"].system.curve[0]
    assert set(model.params["members_1"]) == {"encoder", "decoder"}
    assert jaxmt.load(workdir / "nn_mixed-smoke").translate(["我买书。"]) == ["I buy books."]


@pytest.mark.slow
def test_the_glyph_study_counts_its_auxiliary_network_only_in_training(tmp_path):
    settings = ["seeds=1", "train.epochs=1", "words.units=characters", "rare_count=200"]
    evaluation, extras, folder, *_ = run_experiment(
        *load_config("glyph_study:smoke", settings), tmp_path
    )

    facts = {result.system.group: result.system.facts for result in evaluation.results}
    assert len({each["parameters"] for each in facts.values()}) == 1
    added = {name: each["in training"] - each["parameters"] for name, each in facts.items()}
    drawing = 64 * 256 + 256
    assert list(added.values()) == [0, 0, 0, 0, drawing, drawing]
    assert len({result.system.curve[-1]["dev_loss"] for result in evaluation.results}) == 5
    page = (folder / "report.html").read_text("utf-8")
    assert [exhibit[0] in page for exhibit in extras["Glyphs"][::2]] == [True, True]


@pytest.mark.slow
def test_both_directions_leave_two_models_that_translate_jointly(workdir):
    evaluation = run(workdir, "baseline", "direction=both")

    folders = [workdir / "baseline-smoke" / name for name in ("model", "model-right-to-left")]
    assert [Model.load(folder).right_to_left for folder in folders] == [False, True]
    assert all(bleu(evaluation, name) > 90 for name in ["baseline, right to left", "agreement"])
    assert jaxmt.load(*folders).translate(["我买书。"]) == ["I buy books."]
