import jax
import numpy as np
import optax
import pytest
from flax.traverse_util import flatten_dict
from optax.contrib import MuonDimensionNumbers

from jaxmt.models.roles import hidden_matrices
from jaxmt.training.muon import scale_by_muon
from tests import tiny


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.05)])
def test_muon_gives_optaxs_direction_at_the_size_of_adams(dtype, tolerance):
    normal, shapes = np.random.default_rng(0).normal, [(6, 16), (16, 6), (5, 12), (6, 16)]
    steps = [[np.float32(normal(size=shape)) for shape in shapes] for _ in range(3)]
    ours = scale_by_muon(dtype)
    state, update = ours.init(steps[0]), jax.jit(ours.update)
    momenta = [0] * len(shapes)
    for gradients in steps:
        directions, state = update(gradients, state)
        momenta = [0.9 * m + g for m, g in zip(momenta, gradients, strict=True)]

    theirs = optax.contrib.scale_by_muon(
        beta=0, weight_dimension_numbers=[MuonDimensionNumbers()] * 4
    )
    ahead = [0.9 * m + g for m, g in zip(momenta, gradients, strict=True)]
    for got, expected in zip(directions, theirs.update(ahead, theirs.init(ahead))[0], strict=True):
        np.testing.assert_allclose(got, 0.2 * max(got.shape) ** 0.5 * expected, atol=tolerance)


def test_tables_vectors_and_the_vocabulary_layer_are_not_hidden_matrices():
    model = tiny.model(tiny.fused("N-N", "garmash", (tiny.TRANSFORMER,) * 2))
    hidden = flatten_dict(hidden_matrices(model.network().roles(model.params)))
    for path, is_hidden in hidden.items():
        assert is_hidden == (path[-1] == "kernel" and path[1] != "output")
