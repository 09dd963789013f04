import json
import re
import shutil
from importlib import import_module

import numpy as np
import pytest

import jaxmt
from jaxmt.config.loading import load_config
from jaxmt.config.reference import resolved
from jaxmt.config.settings import FusionConfig
from jaxmt.errors import UserError
from jaxmt.fusion.build import fused_class, plugin_code
from jaxmt.fusion.methods import FUSIONS, GateFusion
from jaxmt.store.model import Model
from tests import tiny
from tests.conftest import ROOT
from tests.installing import install

PROJECT = """
[project]
name = "my-ideas"
[project.entry-points."jaxmt.fusions"]
hot = "ideas:Hot"
wrong = "ideas:ExactMatch"
absent = "ideas:Absent"
[project.entry-points."jaxmt.architectures"]
scaled = "ideas:Scaled"
[project.entry-points."jaxmt.metrics"]
exact = "ideas:ExactMatch"
"""
NETWORKS = """
from dataclasses import dataclass

import flax.linen as nn

from jaxmt.config.architecture import SutskeverConfig
from jaxmt.fusion.methods import Fusion
from jaxmt.models.sutskever import Sutskever


class Hot(Fusion):
    @nn.compact
    def scores(self, x, query):
        return self.param("heat", nn.initializers.ones, ()) * nn.Dense(1, name="score")(x)[..., 0]


@dataclass(frozen=True)
class ScaledConfig(SutskeverConfig):
    kind: str = "scaled"
    gain: float = 2  # multiplies the features


class Scaled(Sutskever):
    config: ScaledConfig

    def finish(self, decoded):
        return decoded._replace(features=self.config.gain * decoded.features)
"""
CONFIG = """
from ideas import ScaledConfig
from jaxmt.config.settings import Experiment

def get_config(preset):
    return Experiment(model=ScaledConfig(source_embedding_dim=5, target_embedding_dim=7, dim=4))
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    [metric] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.S)
    (folder := tmp_path / "package").mkdir()
    (folder / "pyproject.toml").write_text(PROJECT)
    (folder / "ideas.py").write_text(NETWORKS + metric)
    install(folder, monkeypatch)
    return folder


def test_a_model_of_plugins_opens_again_and_names_the_package_that_it_lacks(package, tmp_path):
    (tmp_path / "mine.py").write_text(CONFIG)
    _, config = load_config(str(tmp_path / "mine.py"), ["model.gain=3"])
    assert ("model.gain", "3.0", "Multiplies the features") in resolved(config)
    model = tiny.model(tiny.fused("N-N", "hot", (config.model, tiny.SUTSKEVER)))
    model.save(tmp_path / "model")

    opened = Model.load(tmp_path / "model")

    assert opened.architecture.members[0] == import_module("ideas").ScaledConfig(
        "scaled", 5, 7, 4, 3
    )
    assert opened.digest == model.digest
    assert opened.network().roles(opened.params)["fusion"]["heat"] == "bias"
    assert not [*(tmp_path / "model").rglob("*.py*")]
    shutil.rmtree(package)
    with pytest.raises(UserError, match="needs the fusion hot, so install the package my-ideas"):
        jaxmt.load(tmp_path / "model")


def test_a_plugins_settings_are_checked(package, tmp_path):
    (tmp_path / "mine.py").write_text(CONFIG)
    with pytest.raises(UserError, match=r"model\.gain is not valid as 'much'"):
        load_config(str(tmp_path / "mine.py"), ["model.gain=much"])
    shutil.rmtree(next(package.glob("*.dist-info")))
    with pytest.raises(UserError, match="no installed package has 'scaled'"):
        load_config(str(tmp_path / "mine.py"))


def test_an_edit_of_a_plugin_changes_the_keys_of_its_stages_alone(package):
    def keys():
        shapes = FusionConfig(method="hot"), tiny.fused("N-N", "gate", (tiny.fused("N-1", "hot"),))
        return [plugin_code(shape)["fusion hot"] for shape in shapes]

    before = keys()
    with (package / "ideas.py").open("a") as file:
        file.write("Hot.ends_in_tanh = True\n")
    assert set(before).isdisjoint(keys())
    assert plugin_code(tiny.fused("N-N", "garmash")) == plugin_code(FusionConfig()) == {}


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("hott", "did you mean 'hot'"),
        ("wrong", "must be a subclass of Fusion"),
        ("absent", "of the package my-ideas, failed to load with AttributeError"),
    ],
)
def test_a_fusion_that_cannot_be_used_is_refused_by_name(package, method, message):
    with pytest.raises(UserError, match=message):
        fused_class("N-N", method)


def test_a_name_that_two_packages_give_is_refused(package, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(PROJECT.replace("my-ideas", "other"))
    install(tmp_path, monkeypatch)
    with pytest.raises(UserError, match="my-ideas and other each have a fusion named 'hot'"):
        fused_class("N-N", "hot")


def test_a_fusion_that_no_later_process_would_find_is_refused():
    with pytest.raises(UserError, match=r"entry point in the group jaxmt\.fusions"):
        FUSIONS["mine"] = GateFusion


def test_a_plugins_metric_gets_a_column_and_a_paired_test(package, tmp_path, command):
    lines = {"ref": "abcdefgh", "half": "abcdxxxx", "most": "abcdefxx"}
    for name, letters in lines.items():
        (tmp_path / name).write_text("".join(f"line {letter}\n" for letter in letters))
    files = ["--ref", tmp_path / "ref", tmp_path / "half", tmp_path / "most"]
    assert "exact: exact:1" in command("evaluate", *files, "--metric", "exact").stdout
    printed = command("evaluate", *files, "--metric=exact", "--significance", "--json").stdout
    half, most = json.loads(printed)
    assert np.allclose([half["exact"], most["exact"], most["exact_gain"]], [50, 75, 25])
    assert most["exact_p_value"] >= 0.5**2
    assert "did you mean 'exact'" in command("evaluate", *files, "--metric", "exakt").stderr
