import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from jaxmt.config.settings import TrainConfig
from jaxmt.training.state import Optimizer
from jaxmt.training.step import Knobs
from tests import tiny
from tests.conftest import ROOT

ONE_UPDATE = """
import sys
import jax, numpy as np
from jaxmt.config.settings import TrainConfig
from jaxmt.training.trainer import Trainer
from tests import tiny

# Without momentum, and at rate 1, an update is minus the gradient.
config = TrainConfig(optimizer="nag", momentum=0, learning_rate=1, schedule="constant", buckets=1,
                     dropout=0.2, label_smoothing=0.1, precision="float32",
                     accumulate=int(sys.argv[2]))
model = tiny.model()
trainer = Trainer(model, tiny.pairs(7), config, auxiliaries=[tiny.glyphs(weight=3)])
loss = trainer.advance(1)["loss"]
moves = jax.tree.map(np.subtract, model.params, trainer.checkpoint().model.params)
shards = trainer.batches.examples()[0].shard(jax.device_count()).targets
np.savez(sys.argv[1], loss=loss, tokens=(shards != 1).sum((1, 2)),
         gradient=np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(moves)]))
"""


def test_four_devices_with_unequal_token_counts_or_three_parts_give_one_devices_gradient(tmp_path):
    def update(devices, parts=1):
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        path = tmp_path / f"{devices}-{parts}.npz"
        subprocess.run(
            [sys.executable, "-c", ONE_UPDATE, path, str(parts)],
            cwd=ROOT,
            env=environment,
            check=True,
        )
        return np.load(path)

    one, four, in_parts = update(1), update(4), update(1, parts=3)

    assert len(four["tokens"]) == 4
    assert len(set(four["tokens"])) > 1
    assert np.linalg.norm(one["gradient"]) > 0.1
    for split in four, in_parts:
        np.testing.assert_allclose(split["gradient"], one["gradient"], atol=1e-6)
        assert split["loss"] == pytest.approx(one["loss"], rel=1e-6)


def nag(gradients):
    velocity = 0
    for g in gradients:
        velocity = 0.9 * velocity + g
        yield g + 0.9 * velocity


def adam(gradients):
    m = v = 0
    for t, g in enumerate(gradients, 1):
        m, v = 0.9 * m + 0.1 * g, 0.98 * v + 0.02 * g**2
        yield m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.98**t)) + 1e-8)


def adadelta(gradients):
    squared_gradient = squared_update = 0
    for g in gradients:
        squared_gradient = 0.95 * squared_gradient + 0.05 * g**2
        update = g * np.sqrt((squared_update + 1e-6) / (squared_gradient + 1e-6))
        squared_update = 0.95 * squared_update + 0.05 * update**2
        yield update


@pytest.mark.parametrize("rule", [nag, adam, adadelta])
def test_each_optimiser_clips_then_follows_its_rule_then_decays(rule):
    gradients = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    clipped = gradients / np.maximum(1, np.linalg.norm(gradients, axis=1, keepdims=True))
    config = TrainConfig(optimizer=rule.__name__, momentum=0.9, clip_norm=1, weight_decay=0.01)
    optimizer, params = Optimizer.of(config).transformation(), np.float32([1, 2, 3])
    state, update = optimizer.init(params), jax.jit(optimizer.update)
    for gradient, expected in zip(gradients, rule(clipped), strict=True):
        direction, state = update(gradient, state, params)
        np.testing.assert_allclose(direction, expected + 0.01 * params, atol=1e-5)


def test_only_a_recurrent_members_embeddings_take_the_embedding_rate():
    model = tiny.model(tiny.fused("N-N", "concat", (tiny.LSTM, tiny.TRANSFORMER)))
    knobs = Knobs.of(TrainConfig(embedding_rate=4), learning_rate=1)
    paths = flatten_dict(model.params, sep="/")
    assert {path for path in paths if knobs.rate_of(path, model.network()) == 4} == {
        f"members_0/{side}/embedding/table" for side in ("encoder", "decoder")
    }
