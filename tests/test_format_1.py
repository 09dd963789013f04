"""Folders in format 1, trained on generated text. Never remake them: every release must open them.

`expected.json` holds what they gave when they were saved.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jaxmt
from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import one_best
from jaxmt.config.settings import TrainConfig
from jaxmt.data.generated import generate_pairs
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Pairs
from jaxmt.store.checkpoints import load_checkpoint
from jaxmt.training.trainer import Trainer
from tests.conftest import ROOT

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


@pytest.mark.parametrize("method", ["network", "mbr"])
def test_stored_combination_weights_choose_what_they_chose(method):
    expected = json.loads((FOLDER / "combination/expected.json").read_bytes())
    outputs = {name: one_best(lines) for name, lines in expected["systems"].items()}
    combiner = Combiner.load(FOLDER / f"combination/{method}.json")
    assert combiner.combine(outputs) == expected[method]


@pytest.mark.parametrize("part", ["model.json", "source-2/pipeline.json", "target/subwords.model"])
def test_a_changed_part_of_a_stored_model_is_refused(tmp_path, part):
    path = shutil.copytree(FOLDER / "mixed-fusion", tmp_path / "model") / part
    path.write_bytes(path.read_bytes().replace(b"tied", b"deit") + b" ")
    with pytest.raises(jaxmt.UserError, match=f"damaged: .*{Path(part).parts[0]} is not as"):
        jaxmt.load(tmp_path / "model")


def with_new_settings(*arguments):
    command = [sys.executable, "-m", "tests.with_new_settings", *map(str, arguments)]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished


@pytest.mark.slow
def test_new_settings_leave_stored_models_whole():
    assert "passed" in with_new_settings("pytest", __file__, "-k", "a_stored").stdout


@pytest.mark.slow
def test_new_settings_leave_the_stages_and_model_of_a_run_as_they_are(smoke_run, tmp_path):
    workdir = shutil.copytree(smoke_run.parent, tmp_path / "runs", symlinks=True)
    again = with_new_settings("jaxmt.main", "--config", "nn_concat:smoke", "--workdir", workdir)
    assert "Built 0 stages" in again.stderr
    assert not list(workdir.glob("*/model-old-*"))
