"""What must hold for every architecture."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmt.models.dropout import Dropout
from jaxmt.models.seq2seq import with_beam
from jaxmt.search.scorers import ModelScorer
from jaxmt.text.vocabulary import EOS
from tests import tiny
from tests.models import reference

ARCHITECTURES = {
    "lstm": tiny.LSTM,
    "deep tied lstm": tiny.DEEP,
    "unidirectional lstm": replace(tiny.LSTM, bidirectional=False),
    "sutskever": tiny.SUTSKEVER,
    "rnnsearch": tiny.RNNSEARCH,
    "transformer": tiny.TRANSFORMER,
    "post-norm tied transformer": replace(tiny.TRANSFORMER, norm="post", tied=True),
    "all architectures": tiny.fused("N-N", "concat", (tiny.LSTM, tiny.TRANSFORMER, tiny.RNNSEARCH)),
    **{" ".join(fusion): tiny.fused(*fusion) for fusion in tiny.FUSIONS},
    "three deep encoders": tiny.fused("N-1", "attention", (tiny.DEEP,) * 3, aligned=False),
    "three deep decoders": tiny.fused("1-N", "gate", (tiny.DEEP,) * 3),
    "three unlike members": tiny.fused("N-N", "weight", (tiny.DEEP, tiny.LSTM, tiny.DEEP)),
    "wide concat": replace(tiny.fused("N-N", "concat", (tiny.DEEP, tiny.LSTM)), wide=True),
    "unlike garmash": tiny.fused("N-N", "garmash", (tiny.DEEP, tiny.LSTM)),
}
SOURCES, TARGETS = tiny.sentences(3, seed=1), tiny.sentences(3, seed=2)


@jax.jit
def forced_and_stepwise(scorer, sources, targets):
    memory, state = scorer.start((sources,), targets.shape[1])
    state = with_beam(state, 2)
    previous = jnp.pad(targets.T[:-1], ((1, 0), (0, 0)), constant_values=EOS)[..., None].repeat(
        2, 2
    )
    _, steps = jax.lax.scan(lambda s, tokens: scorer.step(memory, s, tokens), state, previous)
    return scorer.force((sources,), targets)[0], steps[:, :, 1].swapaxes(0, 1)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_forced_and_stepwise_scores_of_a_padded_batch_follow_the_equations(name):
    model = tiny.model(ARCHITECTURES[name])
    scorer = ModelScorer.of(model.network(), model.params, (0,), "float32")
    batch = (tiny.padded(side, spare_rows=1, spare_columns=2) for side in (SOURCES, TARGETS))

    forced, stepwise = forced_and_stepwise(scorer, *batch)

    for row, (source, target) in enumerate(zip(SOURCES, TARGETS, strict=True)):
        expected = reference.log_probs(model, source, target)
        for got in forced, stepwise:
            np.testing.assert_allclose(got[row, : len(expected), : tiny.SIZE], expected, atol=2e-4)


def smoothed_loss(model, smoothing):
    total = 0
    for source, target in zip(SOURCES, TARGETS, strict=True):
        for row, token in zip(
            reference.log_probs(model, source, target), [*target, EOS], strict=True
        ):
            total -= (1 - smoothing) * row[token] + smoothing * row.mean()
    return total


def loss_and_gradient(model, dtype="float32", dropout=Dropout(), spare=1):  # noqa: B008
    sources, targets = (tiny.padded(side, 1, spare) for side in (SOURCES, TARGETS))

    def loss(params):
        return (
            model.network(dtype)
            .bind({"params": params})
            .cross_entropy((sources,), targets, 0.2, dropout)
        )

    return jax.jit(jax.value_and_grad(loss))(model.params)


@pytest.mark.parametrize(
    "name",
    [
        "lstm",
        "sutskever",
        "rnnsearch",
        "transformer",
        "deep tied lstm",
        "N-1 attention",
        "N-1 zoph",
        "1-N gate",
        "N-N garmash",
    ],
)
def test_the_gradient_is_the_slope_of_the_equations_loss(name):
    model = tiny.model(ARCHITECTURES[name])
    loss, gradient = loss_and_gradient(model)
    assert loss == pytest.approx(smoothed_loss(model, 0.2), rel=1e-4)

    leaves, structure = jax.tree.flatten(model.params)
    normal, step = np.random.default_rng(0).normal, 1e-6
    for index, (path, slope) in enumerate(jax.tree.leaves_with_path(gradient)):
        direction, sides = normal(size=slope.shape), []
        for sign in 1, -1:
            moved = [*leaves[:index], leaves[index] + sign * step * direction, *leaves[index + 1 :]]
            sides.append(smoothed_loss(replace(model, params=structure.unflatten(moved)), 0.2))
        expected = (sides[0] - sides[1]) / (2 * step)
        assert np.vdot(slope, direction) == pytest.approx(expected, rel=5e-3, abs=2e-3), path


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])


def test_bfloat16_matmuls_give_nearly_the_float32_gradient():
    exact, rounded = (
        flat(loss_and_gradient(tiny.model(), dtype)) for dtype in ("float32", "bfloat16")
    )
    assert rounded.dtype == np.float32
    assert 0 < np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)


def test_dropout_changes_the_loss_but_does_not_depend_on_padding():
    model, dropout = tiny.model(tiny.DEEP), Dropout(np.arange(4, dtype=np.uint32), np.float32(0.3))
    narrow, wide = (loss_and_gradient(model, dropout=dropout, spare=spare) for spare in (0, 3))
    np.testing.assert_allclose(flat(narrow), flat(wide), atol=1e-3)
    assert abs(narrow[0] - smoothed_loss(model, 0.2)) > 0.1


@pytest.mark.slow
def test_rematerialising_changes_no_gradient_even_under_dropout():
    model = tiny.model(tiny.fused("N-N", "average", (tiny.TRANSFORMER, tiny.SUTSKEVER)))
    dropout = Dropout(np.arange(4, dtype=np.uint32), np.float32(0.3))
    batch = (tiny.padded(SOURCES, 1),), tiny.padded(TARGETS, 1)

    def traced(network):
        def loss(params):
            return network.bind({"params": params}).cross_entropy(*batch, 0.2, dropout)

        return jax.jit(jax.grad(loss)).trace(model.params)

    plain, frugal = traced(model.network()), traced(model.network().rematerialized())
    assert str(frugal.jaxpr).count("dot_general") > str(plain.jaxpr).count("dot_general")
    gradients = (flat(each.lower().compile()(model.params)) for each in (plain, frugal))
    np.testing.assert_allclose(*gradients, atol=1e-4)
