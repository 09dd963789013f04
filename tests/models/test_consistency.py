import jax
import numpy as np
from scipy.stats import entropy

from jaxmt.models.consistency import loss_and_divergence
from jaxmt.models.dropout import Dropout
from jaxmt.text.vocabulary import PAD
from tests import tiny


def test_two_passes_give_their_mean_loss_and_their_mean_divergence():
    model = tiny.model(tiny.TRANSFORMER)
    network = model.network().bind({"params": jax.device_put(model.params)})
    sources, targets = (tiny.padded(tiny.sentences(3, seed), spare_rows=1) for seed in (0, 1))
    dropout = Dropout(np.arange(4, dtype=np.uint32), np.float32(0.3))

    @jax.jit
    def one_pass(dropout):
        log_probs = network.log_probs(network.decode((sources,), targets, dropout).features)
        return log_probs[..., : tiny.SIZE], network.cross_entropy((sources,), targets, 0.1, dropout)

    log_probs, losses = zip(one_pass(dropout), one_pass(dropout.fork("again")), strict=True)
    p, q = np.exp(np.float64(log_probs))[:, targets != PAD]
    divergence = (entropy(p, q, axis=-1) + entropy(q, p, axis=-1)).sum() / 2

    both = jax.jit(lambda: loss_and_divergence(network, (sources,), targets, 0.1, dropout))()
    assert divergence > 0.1
    np.testing.assert_allclose(both, [np.mean(losses), divergence], rtol=1e-4)
