import jax
import numpy as np
import pytest

from jaxmt.fusion.methods import FUSIONS
from tests.models import reference

normal = np.random.default_rng(0).normal


def random_params(module, x, query):
    shapes = jax.eval_shape(module.init, jax.random.key(0), x, query).get("params", {})
    return jax.tree.map(lambda leaf: normal(size=leaf.shape).astype(np.float32), shapes)


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("method", FUSIONS)
def test_each_fusion_is_what_its_equation_gives(method, n):
    x, query, module = normal(size=(2, n, 5)), normal(size=(2, 3)), FUSIONS[method](gate_dim=4)
    params = random_params(module, x, query)

    fused, _ = jax.jit(module.apply)({"params": params}, x, query)

    for got, members, s in zip(fused, x, query, strict=True):
        np.testing.assert_allclose(got, reference.fuse(method, params, members, s), atol=1e-5)


@pytest.mark.parametrize("method", FUSIONS)
def test_each_fusion_can_start_as_the_mean_of_its_members(method):
    x, query, module = normal(0, 0.05, (2, 3, 5)), normal(size=(2, 3)), FUSIONS[method](gate_dim=4)
    params, gain = module.as_mean(random_params(module, x, query))

    fused, _ = jax.jit(module.apply)({"params": params}, x, query)

    np.testing.assert_allclose(fused / gain, x.mean(1), atol=2e-4)
