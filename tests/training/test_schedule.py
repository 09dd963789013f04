from dataclasses import replace

import pytest

from jaxmt.config.settings import TrainConfig
from jaxmt.store.checkpoints import Progress
from jaxmt.training.schedule import after_validation, is_over, learning_rate


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("linear", [0.5, 1, 6 / 7, 5 / 7, 4 / 7]),
        ("inverse_sqrt", [0.5, 1, (2 / 3) ** 0.5, (2 / 4) ** 0.5, (2 / 5) ** 0.5]),
        ("constant", [0.5, 1, 1, 1, 1]),
    ],
)
def test_the_rate_warms_up_and_then_follows_its_schedule(schedule, expected):
    config = TrainConfig(learning_rate=1, schedule=schedule, warmup_steps=2)
    rates = [learning_rate(config, Progress(step), 8, per_epoch=4) for step in range(5)]
    assert rates == pytest.approx(expected)


@pytest.mark.parametrize(
    ("schedule", "total_steps", "warmup"),
    [("linear", 40, 10), ("linear", 60, 15), ("constant", 40, 30), ("constant", 60, 30)],
)
def test_a_long_warm_up_is_cut_and_only_a_linear_one_looks_ahead(schedule, total_steps, warmup):
    config = TrainConfig(learning_rate=1, schedule=schedule, warmup_steps=1000)
    assert learning_rate(config, Progress(), total_steps, per_epoch=3) == pytest.approx(1 / warmup)


def validated(config, losses, bleus=None):
    progress = Progress()
    for step, (loss, bleu) in enumerate(zip(losses, bleus or losses, strict=True), 1):
        progress = after_validation(config, replace(progress, step=step), loss, bleu)
        yield progress


def test_a_plateau_shrinks_the_rate_until_it_is_too_small_to_go_on():
    config = TrainConfig(learning_rate=0.2, schedule="plateau", min_learning_rate=1e-3)
    history = list(validated(config, [3, 2, 1.9999, 1.5, 1.6, 1.5]))
    rates = [learning_rate(config, progress, 100, 1) for progress in history]
    assert rates == pytest.approx([0.2, 0.2, 0.02, 0.02, 0.002, 0.0002])
    assert [is_over(config, progress, 100) for progress in history] == [False] * 5 + [True]


@pytest.mark.parametrize(("measure", "best", "over"), [("loss", 2, True), ("bleu", 3, False)])
def test_the_chosen_measure_picks_the_best_step_and_stops_early(measure, best, over):
    config = TrainConfig(select_by=measure, patience=2)
    *_, last = validated(config, losses=[3, 2, 2.5, 2.1], bleus=[5, 6, 9, 8])
    assert (last.best_step, is_over(config, last, 100)) == (best, over)
