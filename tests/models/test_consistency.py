import jax
import numpy as np
import pytest
from scipy.stats import entropy

from jaxmt.models.consistency import loss_and_divergence
from jaxmt.models.dropout import Dropout
from jaxmt.text.vocabulary import PAD
from tests import tiny


# RNNSearch has dropout only in its output layer.
@pytest.mark.parametrize("shape", [tiny.TRANSFORMER, tiny.RNNSEARCH], ids=lambda each: each.kind)
def test_two_passes_give_their_mean_loss_and_their_mean_divergence(shape):
    model = tiny.model(shape)
    network = model.network().bind({"params": jax.device_put(model.params)})
    sources, targets = (tiny.padded(tiny.sentences(3, seed), spare_rows=1) for seed in (0, 1))
    dropout = Dropout(np.arange(4, dtype=np.uint32), np.float32(0.3))

    @jax.jit
    def one_pass(dropout):
        features = network.decode((sources,), targets, dropout).features
        log_probs = network.log_probs(features, dropout.over_time(targets.shape[1], axis=1))
        return log_probs[..., : tiny.SIZE], network.cross_entropy((sources,), targets, 0.1, dropout)

    log_probs, losses = zip(one_pass(dropout), one_pass(dropout.fork("again")), strict=True)
    p, q = np.exp(np.float64(log_probs))[:, targets != PAD]
    divergence = (entropy(p, q, axis=-1) + entropy(q, p, axis=-1)).sum() / 2

    both = jax.jit(lambda: loss_and_divergence(network, (sources,), targets, 0.1, dropout))()
    assert divergence > 0.1
    np.testing.assert_allclose(both, [np.mean(losses), divergence], rtol=1e-4)
