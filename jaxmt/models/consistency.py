"""R-Drop (Liang et al. 2021): two passes with different dropout should predict alike."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxmt.models.dropout import Dropout
from jaxmt.models.logits import smoothed_loss
from jaxmt.models.seq2seq import Seq2Seq, Sources, Tokens
from jaxmt.text.vocabulary import PAD


def loss_and_divergence(
    network: Seq2Seq, sources: Sources, targets: Tokens, smoothing: float, dropout: Dropout
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The passes' mean cross-entropy and mean KL divergence, each summed over the real targets."""
    doubled = (sources, targets, dropout.seeds), (sources, targets, dropout.fork("again").seeds)
    both_sources, both_targets, seeds = jax.tree.map(lambda *x: jnp.concatenate(x), *doubled)
    dropout = dropout.replace(seeds=seeds)
    features = network.decode(both_sources, both_targets, dropout).features
    log_probs = network.log_probs(features, dropout.over_time(targets.shape[1], axis=1))
    first, second = jnp.split(log_probs, 2)
    loss = smoothed_loss((first + second)[..., : network.target_size] / 2, targets, smoothing)
    divergence = ((jnp.exp(first) - jnp.exp(second)) * (first - second)).sum(-1) / 2
    return loss, jnp.where(targets != PAD, divergence, 0).sum()
