import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxmt.models.logits import Logits
from jaxmt.models.matmul import matmul
from jaxmt.text.vocabulary import PAD


@pytest.mark.parametrize("real_share", [0, 0.3, 1])
def test_the_chunked_loss_and_its_gradient_are_optaxs(real_share):
    random = np.random.default_rng(0)
    size, shape = 100, (37, 11)  # several chunks, the last of them partly filled
    arrays = [random.normal(size=s).astype(np.float32) for s in [(*shape, 6), (6, 128), 128]]
    targets = np.where(random.random(shape) < real_share, random.integers(2, size, shape), PAD)

    def ours(inputs, kernel, bias):
        return 2 * Logits(inputs, kernel, bias, size).cross_entropy(targets, 0.1)

    def plain(inputs, kernel, bias):
        labels = optax.smooth_labels(jax.nn.one_hot(targets, size), 0.1)
        losses = optax.softmax_cross_entropy((inputs @ kernel + bias)[..., :size], labels)
        return 2 * (losses * (targets != PAD)).sum()

    got, expected = (jax.jit(jax.value_and_grad(f, (0, 1, 2)))(*arrays) for f in (ours, plain))
    for one, other in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 8), (5, 8), (3, 1, 8)])
def test_a_bfloat16_product_of_few_rows_is_that_of_its_rounded_operands(shape):
    normal = np.random.default_rng(0).normal
    x, weight = (jnp.asarray(normal(size=s), "bfloat16") for s in (shape, (*shape[:-2], 8, 6)))
    expected = np.asarray(x, np.float32) @ np.asarray(weight, np.float32)
    np.testing.assert_allclose(matmul(x, weight), expected, atol=1e-5)
