import os
import subprocess
import sys

import numpy as np
import pytest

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


@pytest.mark.slow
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
