from dataclasses import replace

import jax
import numpy as np
import optax
import pytest
from flax.traverse_util import flatten_dict
from optax.contrib import MuonDimensionNumbers

from jaxmt.config.settings import TrainConfig
from jaxmt.models.roles import Role
from jaxmt.training.optimizer import OPTIMIZERS, OptimizerConfig, make_optimizer
from jaxmt.training.trainer import Trainer
from tests import tiny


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
def test_each_optimiser_clips_follows_its_rule_decays_and_takes_each_roles_rate(rule):
    gradients = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)
    trained = gradients[:, :3]  # a frozen weight's gradient must not count in the norm
    clipped = trained / np.maximum(1, np.linalg.norm(trained, axis=1, keepdims=True))
    config = TrainConfig(optimizer=rule.__name__, momentum=0.9, clip_norm=1, weight_decay=0.01)
    roles = [Role.MATRIX, Role.SCALED_EMBEDDING, Role.EMBEDDING, Role.FROZEN]
    optimizer = make_optimizer(OptimizerConfig.of(config), roles, 0.5, embedding_rate=2)
    params = np.float32([1, 2, 3, 4])
    state, update = optimizer.init(list(params)), jax.jit(optimizer.update)
    for gradient, direction in zip(gradients, rule(clipped), strict=True):
        updates, state = update(list(gradient), state, list(params))
        expected = -np.array([0.5, 0.5, 2]) * (direction + 0.01 * params[:3])
        np.testing.assert_allclose(updates, [*expected, 0], atol=2e-5)


def test_each_member_of_a_fusion_gives_the_roles_of_its_own_weights():
    model = tiny.model(tiny.fused("N-N", "gate", (tiny.LSTM, tiny.TRANSFORMER)))
    roles = flatten_dict(model.network().roles(model.params), sep="/")

    def having(role):
        return {path for path in roles if roles[path] == role}

    for member, role in enumerate([Role.EMBEDDING, Role.SCALED_EMBEDDING]):
        sides = "encoder", "decoder"
        assert having(role) == {f"members_{member}/{side}/embedding/table" for side in sides}
    assert having(Role.FROZEN) == {"alignments_1/basis"}
    assert len(having(Role.NORM)) == (2 + 1) + (2 * 3 + 1)  # the sublayers, and each stack's end


def muon_and_adagrad(config, roles):
    """A new optimiser. Neither of its parts starts from zeros."""
    matrices = jax.tree.map(lambda role: role == Role.MATRIX, roles)
    muon = optax.contrib.scale_by_muon(
        weight_dimension_numbers=lambda params: jax.tree.map(
            lambda _: MuonDimensionNumbers(), params
        )
    )
    parts = {True: muon, False: optax.scale_by_rss(0.1)}
    return optax.partition(parts, matrices)


def test_a_new_optimiser_starts_from_its_own_state_and_resumes(monkeypatch):
    monkeypatch.setitem(OPTIMIZERS, "new", muon_and_adagrad)
    model, pairs = tiny.model(replace(tiny.TRANSFORMER, decoder_layers=1)), tiny.pairs(7)
    config = TrainConfig(
        optimizer="new",
        learning_rate=0.1,
        schedule="constant",
        dropout=0,
        precision="float32",
        buckets=1,
    )
    trainer, resumed = Trainer(model, pairs, config), Trainer(model, pairs, config)
    batch = next(trainer.batches.starting_at(0))

    def loss(params):
        network = model.network().bind({"params": params})
        return network.cross_entropy(batch.sources, batch.targets, 0) / pairs.target.lengths.sum()

    trainer.advance(1)
    first, gradient = trainer.checkpoint(), jax.jit(jax.grad(loss))(model.params)["output"]
    moves = jax.tree.map(np.subtract, model.params["output"], first.model.params["output"])
    adagrad = gradient["bias"] / np.sqrt(0.1 + gradient["bias"] ** 2)
    np.testing.assert_allclose(moves["bias"], 0.1 * adagrad, atol=1e-5)
    # Muon keeps the gradient's singular vectors, and takes its singular values close to 1.
    left, _, right = np.linalg.svd(gradient["kernel"], full_matrices=False)
    np.testing.assert_allclose(
        (left.T @ moves["kernel"] @ right.T)[:4, :4] / 0.1, 0.9 * np.eye(4), atol=0.3
    )

    resumed.restore(first)
    for each in trainer, resumed:
        each.advance(2)
    ends = (each.checkpoint().model.params for each in (trainer, resumed))
    jax.tree.map(np.testing.assert_array_equal, *ends)
