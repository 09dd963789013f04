"""The neural systems, from a run on generated names to a saved model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxmt
from jaxmt.data.generated_names import generate_names

pytestmark = pytest.mark.slow

SETTINGS = {
    "systems": ["agreement", "attention"],
    "networks": [],
    "agreement.checkpoints": 2,
    "agreement.checkpoint_epochs": 16,
}


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    jaxmt.run("translit_en_zh:smoke", workdir=folder, settings=SETTINGS)
    return folder


def test_both_systems_learn_and_a_second_run_changes_nothing(workdir, capsys):
    folder = jaxmt.run("translit_en_zh:smoke", workdir=workdir, settings=SETTINGS)

    assert "Built 0 stages" in capsys.readouterr().err
    assert not list(workdir.glob("*/model-old*"))
    results = json.loads(Path(folder, "results.json").read_bytes())
    scores = {each["name"]: each["acc"] for each in results["systems"]}
    assert min(scores["Agreement"], scores["Attention"], scores["Rescoring"]) > 0.5


def test_agreement_holds_the_last_checkpoints_of_each_direction(workdir):
    stages = [path.parent for path in workdir.glob("stages/names-*/network-3")]
    models = [json.loads(path.read_bytes()) for path in stages[0].glob("network-*/model.json")]
    kept = {(each["right_to_left"], each["provenance"]["updates"]) for each in models}
    last = max(updates for _, updates in kept)
    assert kept == {(way, step) for way in (False, True) for step in (last * 16 // 20, last)}


def test_an_opened_model_needs_no_folder_and_never_spells_part_of_a_name(workdir, tmp_path):
    model = jaxmt.load(shutil.copytree(workdir / "translit_en_zh-smoke/model", tmp_path / "moved"))
    shutil.rmtree(tmp_path / "moved")
    names, answers = zip(*((b, a) for a, b in generate_names(50, seed=7)), strict=True)

    found = model.spell([*names, "bo" * 20, "bo7", "boж"], 100, look_up=False)

    assert np.mean([each[0].text == a for each, a in zip(found, answers, strict=False)]) > 0.5
    assert len(found[0]) >= 10
    assert found[-3:] == [[], [], []]
