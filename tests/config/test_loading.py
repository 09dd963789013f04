from typing import get_args

import jax
import pytest

from jaxmt.config.architecture import FusedConfig
from jaxmt.config.loading import load_config
from jaxmt.config.settings import Experiment, Preset
from jaxmt.errors import UserError
from jaxmt.fusion.build import build_network, initial_params
from tests import tiny
from tests.conftest import ROOT

SHIPPED = sorted(path.stem for path in (ROOT / "configs").glob("*.py"))


@pytest.mark.parametrize("name", SHIPPED)
def test_every_config_loads_with_every_preset_and_builds_its_model(name):
    configs = {preset: load_config(f"{name}:{preset}")[1] for preset in get_args(Preset)}
    if not isinstance(config := configs["smoke"], Experiment):
        return
    architecture = config.model
    if fusion := config.fusion:
        assert (fusion.start, configs["paper"].fusion.start) == ("warm", "random")
        architecture = FusedConfig(
            fusion.topology,
            fusion.method,
            (config.model, (config.partner or config).model),
            ((0,),) * 2,
            True,
            9,
        )
    network = build_network(architecture, [30], 200)
    params = jax.eval_shape(lambda: initial_params(network, 1, 0))
    log_probs = jax.eval_shape(network.apply, {"params": params}, (tiny.padded([[4]]),))
    assert log_probs.shape == (1, 1, 256)


def test_each_fusion_has_the_config_of_its_name_and_a_place_in_the_study():
    for topology, method in tiny.FUSIONS:
        name = (
            method
            if method in ("zoph", "garmash")
            else f"{topology.replace('-', '').lower()}_{method}"
        )
        assert load_config(name)[1].fusion.name == f"{topology} {method}"
    assert load_config("fusion_study")[1].fusions == tuple(map(" ".join, tiny.FUSIONS))


def test_assignments_take_the_type_of_their_setting():
    assignments = ["train.learning_rate=1e-4", "model.tied=true", "fusion.models=a,b:best"]
    name, config = load_config(
        f"{ROOT}/configs/nn_concat.py:base", [*assignments, "train.patience=none"]
    )
    assert name == "nn_concat-base"
    assert (config.train.learning_rate, config.model.tied) == (1e-4, True)
    assert (config.fusion.models, config.train.patience) == (("a", "b:best"), None)


@pytest.mark.parametrize(
    ("spec", "assignment", "message"),
    [
        ("nn_concat", "train.epoch=3", "did you mean 'train.epochs'"),
        ("nn_concat", "model.dropout=0.3", "did you mean 'train.dropout'"),
        ("nn_concat", "train.epochs=many", "train.epochs is not valid as 'many'"),
        ("nn_concat", "train.epochs=inf", "train.epochs is not valid"),
        ("nn_concat", "train.dropout=1", "train.dropout is not valid"),
        ("nn_concat", "train.optimizer=sgd", "'muon', 'nag' or 'adadelta'"),
        ("nn_concat", "fusion.models=one", "two or more"),
        ("nn_concat", "fusion.train.init_from=a", "fusion.models names members"),
        ("nn_concat", "data.source=en", "source and target must differ"),
        ("nn_concat", "train.seed=99999999999", "train.seed is not valid"),
        ("baseline", "fusion.method=gate", "This config has no fusion"),
        ("transformer", "model.heads=0", "setting model.heads is not valid"),
        ("transformer", "model.heads=5", "multiple of heads"),
        ("nn_concat", "direction=both", "for a single model"),
        ("nn_concat", "epochs", "KEY=VALUE"),
        ("nn_concat:smok", "train.seed=1", "did you mean 'smoke'"),
        ("configs/nn_concta.py", "train.seed=1", "did you mean 'nn_concat'"),
    ],
)
def test_a_mistake_is_refused_with_the_nearest_right_thing(spec, assignment, message):
    with pytest.raises(UserError, match=message):
        load_config(spec, [assignment])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Experiment(train=TrainConfig(epocs=3))", "did you mean 'epochs'"),
        ("Experiment(train=TrainConfig(epochs=-3))", "train.epochs is not valid"),
        ("1 / 0", "ZeroDivisionError"),
        ("{}", "returning an Experiment"),
    ],
)
def test_a_mistake_in_a_config_file_is_refused(tmp_path, body, message):
    path = tmp_path / "mine.py"
    path.write_text(f"from jaxmt.config.settings import *\ndef get_config(preset):\n return {body}")
    with pytest.raises(UserError, match=message):
        load_config(str(path))
