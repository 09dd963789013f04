from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.special import expit

from jaxmt.config.settings import TrainConfig
from jaxmt.models.auxiliary import source_embedding
from jaxmt.training.trainer import Trainer
from tests import tiny

PAIRS = tiny.pairs(7)
# Without momentum, and at rate 1, an update is minus the gradient.
PLAIN = TrainConfig(
    optimizer="nag",
    momentum=0,
    learning_rate=1,
    schedule="constant",
    buckets=1,
    precision="float32",
)


def trained(auxiliaries, config=PLAIN, steps=1):
    trainer = Trainer(tiny.model(), PAIRS, config, auxiliaries=auxiliaries)
    return trainer.advance(steps), trainer.checkpoint().model.params


def equation(table, tokens):
    """The loss, and its gradient for the table."""
    variables = tiny.glyphs(1).variables
    layer, constants = variables["params"]["drawing"], variables["constants"]
    tokens = [token for token in tokens if constants["present"][token]]
    loss, gradient = 0, np.zeros_like(table)
    for token in tokens:
        drawn = expit(table[token] @ layer["kernel"] + layer["bias"])
        error = drawn - constants["glyphs"][token]
        loss += np.mean(error**2) / len(tokens)
        gradient[token] += layer["kernel"] @ (2 * error * drawn * (1 - drawn)) / 9 / len(tokens)
    return loss, gradient


@pytest.mark.parametrize("count", [5, 50])  # mostly distinct tokens, and mostly repeated ones
def test_the_glyph_loss_is_the_mean_over_tokens_that_have_a_glyph(count):
    params, glyphs = tiny.model().params, tiny.glyphs(1)
    tokens = np.random.default_rng(1).integers(tiny.SIZE, size=(1, count))
    term = glyphs.term.bind(glyphs.variables)
    mean = term(params, (tokens,)) / term.count((tokens,))
    assert mean == pytest.approx(equation(source_embedding(params), tokens[0])[0], rel=1e-5)


def test_its_gradient_reaches_only_the_source_embedding_and_it_is_logged_apart():
    (plain, without), (measures, params) = trained([]), trained([tiny.glyphs(weight=30)])
    loss, gradient = equation(source_embedding(tiny.model().params), PAIRS.sources[0].tokens)

    assert (measures["loss"], measures["glyph_loss"]) == pytest.approx((plain["loss"], loss), 1e-5)
    moves = jax.tree.map(np.subtract, without, params)  # which needs the same tree in both models
    assert np.abs(30 * gradient).max() > 0.01
    np.testing.assert_allclose(source_embedding(moves), 30 * gradient, atol=1e-5)
    assert sum(np.abs(move).max() > 1e-5 for move in jax.tree.leaves(moves)) == 1


def test_weight_zero_reproduces_the_baseline():
    config = replace(PLAIN, clip_norm=0.1, momentum=0.9)
    ends = (trained(each, config, steps=5)[1] for each in ([], [tiny.glyphs(weight=0)]))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), *ends)
