import shutil
import signal
from dataclasses import replace
from threading import Event
from unittest.mock import patch

import jax
import numpy as np
import pytest

from jaxmt.config.settings import TrainConfig
from jaxmt.data.corpus import Parallel
from jaxmt.errors import UserError
from jaxmt.store.checkpoints import checkpoint_steps, last_whole_step, load_model
from jaxmt.training import loop
from jaxmt.training.faults import explained_faults
from jaxmt.training.log import read_log
from jaxmt.training.trainer import Trainer
from tests import tiny

CONFIG = TrainConfig(
    epochs=100,
    max_steps=40,
    batch_sentences=8,
    buckets=1,
    learning_rate=0.02,
    dropout=0.2,
    validate_every=8,
    keep_checkpoints=3,
    precision="float32",
)
PAIRS = tiny.pairs(100)
HELD_OUT = tiny.sentences(8, seed=9)
DEV = Parallel(tiny.lines(HELD_OUT), [tiny.lines(ids[::-1] for ids in HELD_OUT)])


def train(run, config=CONFIG, model=None, **options):
    with explained_faults("my"):
        trainer = Trainer(model or tiny.model(), PAIRS, config, auxiliaries=[tiny.glyphs(1)])
        loop.train(trainer, DEV, run, "tiny", **options)
    return run


def weights(spec):
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(load_model(spec).params)])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"))


def test_training_lowers_the_dev_loss_and_logs_it(run):
    losses = [record["dev_loss"] for record in read_log(run) if "dev_loss" in record]
    assert len(losses) == 5
    assert losses[-1] < losses[0] - 0.1
    assert any((run / "tensorboard").iterdir())


def test_a_run_resumed_from_before_a_damaged_checkpoint_ends_the_same(run, tmp_path, capsys):
    copy = shutil.copytree(run, tmp_path / "copy")
    shutil.rmtree(copy / "checkpoints/40")
    for path in (copy / "checkpoints/32/trainer").rglob("d/*"):
        path.write_bytes(path.read_bytes()[:10])

    train(copy)  # from step 24, across the end of an epoch of 13 steps

    assert "resuming from step 24" in capsys.readouterr().err
    np.testing.assert_array_equal(weights(f"{copy}:last"), weights(f"{run}:last"))
    assert [r["step"] for r in read_log(copy)] == [r["step"] for r in read_log(run)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_between_validations_and_the_run_then_ends_the_same(run, tmp_path, number):
    def signalled(*arguments, validate=loop.validate):
        signal.raise_signal(number)
        return validate(*arguments)

    with patch.object(loop, "validate", signalled), pytest.raises(SystemExit) as stopped:
        train(tmp_path)
    assert stopped.value.code == 128 + number
    assert 8 < checkpoint_steps(tmp_path)[-1] < 16

    saves, often = [], replace(CONFIG, save_minutes=1e-9)
    train(tmp_path, often, saved=lambda: saves.append(checkpoint_steps(tmp_path)[-1]))

    np.testing.assert_array_equal(weights(f"{tmp_path}:last"), weights(f"{run}:last"))
    assert {16, 24, 32, 40} < set(saves)
    kept = set(checkpoint_steps(run))
    assert kept <= set(checkpoint_steps(tmp_path)) <= {*kept, *range(33, 40)}


def test_training_goes_on_while_a_checkpoint_is_written(tmp_path, monkeypatch):
    validated, overlaps = [Event(), Event()], []
    coming = iter(validated)
    monkeypatch.setattr(loop, "validate", lambda *_: next(coming).set() or (1, 0))

    train(
        tmp_path,
        replace(CONFIG, max_steps=16),
        saved=lambda: overlaps.append(validated[1].wait(20)),
    )

    assert overlaps == [True, True]  # the first save ended only after the second validation
    assert checkpoint_steps(tmp_path) == [8, 16]


def test_a_damaged_new_best_leaves_the_one_before_to_resume_from(tmp_path, monkeypatch):
    losses = iter([2, 3, 3, 1])
    monkeypatch.setattr(loop, "validate", lambda *_: (next(losses), 0))
    train(tmp_path, replace(CONFIG, max_steps=4, validate_every=1, keep_checkpoints=1))
    (tmp_path / "checkpoints/4/progress.json").write_text("")
    assert last_whole_step(tmp_path) == 3


def test_a_batch_too_large_for_the_device_names_the_setting():
    with pytest.raises(UserError, match=r"raise my\.accumulate"), explained_faults("my"):
        jax.jit(lambda x: x + jax.numpy.zeros((2**25, 2**25)))(1.0).block_until_ready()


def test_an_average_is_the_mean_of_the_last_checkpoints(run):
    expected = (weights(f"{run}:32") + weights(f"{run}:40")) / 2
    np.testing.assert_allclose(weights(f"{run}:avg2"), expected, atol=1e-7)


def test_the_best_checkpoint_outlives_newer_ones_and_patience_ends_the_run(tmp_path, monkeypatch):
    losses = iter([3, 1, 2, 2, 2, 2])
    monkeypatch.setattr(loop, "validate", lambda *_: (next(losses), 0))
    train(tmp_path, replace(CONFIG, validate_every=1, keep_checkpoints=2, patience=4))

    assert checkpoint_steps(tmp_path) == [2, 5, 6]
    assert load_model(f"{tmp_path}:best").provenance["updates"] == 2
    for choice, message in ("avg3", "only its last 2"), ("3", "one of 2, 5, 6"):
        with pytest.raises(UserError, match=message):
            load_model(f"{tmp_path}:{choice}")


def test_a_loss_that_is_not_finite_stops_the_run_and_names_the_setting(tmp_path):
    model = tiny.model()
    model.params["keys"]["kernel"][0, 0] = np.nan
    with pytest.raises(UserError, match=r"my\.learning_rate"):
        train(tmp_path, model=model)
    assert checkpoint_steps(tmp_path) == []


def test_frozen_members_and_rotations_stay_while_the_fusion_learns():
    model = tiny.model(tiny.fused("N-N", "gate"))
    trainer = Trainer(model, PAIRS, replace(CONFIG, weight_decay=0.1), freeze_members=True)
    trainer.advance(3)
    same = jax.tree.map(np.array_equal, model.params, trainer.checkpoint().model.params)
    moved = {name for name, part in same.items() if not jax.tree.all(part)}
    assert moved == {"fusion", "output"}


def test_a_full_disk_is_named_and_leaves_no_half_checkpoint(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(UserError, match="no space left"):
        train(tmp_path)
    assert list((tmp_path / "checkpoints").iterdir()) == []
