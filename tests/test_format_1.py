"""Folders in format 1, trained on generated text. Never remake them: every release must open them.

`expected.json` holds what they gave when they were saved.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import jaxmt
from jaxmt.config.settings import TrainConfig
from jaxmt.data.generated import generate_pairs
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Pairs
from jaxmt.store.checkpoints import load_checkpoint
from jaxmt.training.trainer import Trainer

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


@pytest.mark.parametrize("spec", ["mixed-fusion", "run:best", "transliterator"])
def test_a_stored_model_gives_what_it_gave(spec):
    lines, lists = zip(*EXPECTED[spec].items(), strict=True)

    found = jaxmt.load(f"{FOLDER}/{spec}").nbest(lines, 2)

    for got, expected in zip(found, lists, strict=True):
        assert dict(got) == pytest.approx(dict(expected), abs=2e-3)


def test_a_stored_checkpoint_trains_on_as_it_did():
    resumed = EXPECTED["resumed"]
    checkpoint = load_checkpoint(FOLDER / "run", resumed["step"])
    model, sides = checkpoint.model, zip(*generate_pairs(16), strict=True)
    source, target = map(encode_lines, (*model.sources, model.target), sides)
    config = TrainConfig(epochs=10_000, buckets=1, precision="float32", schedule="constant")
    trainer = Trainer(model, Pairs((source,), target, np.arange(16)), config)

    trainer.restore(checkpoint)

    losses = [trainer.advance(1)["loss"] for _ in resumed["losses"]]
    assert losses == pytest.approx(resumed["losses"], rel=1e-3)
