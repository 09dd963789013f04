"""A member and a copy with its units shuffled are one function in two bases.

So every warm start must come close to that function, which mixing them naively does not.
"""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.special import rel_entr, softmax

from jaxmt.config.settings import FusionConfig
from jaxmt.errors import UserError
from jaxmt.fusion import regression
from jaxmt.training.fusing import fuse
from tests import tiny
from tests.models import reference

PAIRS = tiny.pairs(400)


def shuffled(model):
    """The same function, with the encoder's two halves and the attentional state permuted."""
    params = jax.tree.map(np.array, model.params)
    half, feed = np.array([2, 0, 1]), np.array([3, 5, 0, 4, 1, 2])
    state = np.concatenate([half, half + 3])  # of the encoder, and so of the decoder that it starts

    def gates(order):
        return np.concatenate([order + gate * len(order) for gate in range(4)])

    encoder, decoder = params["encoder"]["layers_0"], params["decoder"]
    for name in encoder:
        encoder[name] = encoder[name][..., gates(half)]
    encoder["recurrent"] = encoder["recurrent"][:, half]
    decoder["biases"] = decoder["biases"][..., gates(state)]
    for layer, rows, columns in [
        (decoder["input"], np.arange(7), gates(state)),
        (decoder["layers_0"], np.concatenate([feed, state + 6]), gates(state)),
        (decoder["state"], state, feed),
        (params["context"], state, feed),
        (params["keys"], state, state),
        (params["output"], feed, np.arange(128)),
    ]:
        layer["kernel"] = layer["kernel"][rows][:, columns]
    return replace(model, params=params)


def divergence(model, other):
    """The mean Kullback-Leibler divergence of their next-token distributions, on fresh pairs."""
    distributions = (
        np.exp(
            np.vstack([reference.log_probs(one, s, s[::-1]) for s in tiny.sentences(30, seed=5)])
        )
        for one in (model, other)
    )
    return rel_entr(*distributions).sum(1).mean()


@pytest.mark.parametrize(("topology", "method"), tiny.FUSIONS)
def test_a_warm_start_recovers_what_the_members_agree_on(topology, method):
    members = [tiny.model(), shuffled(tiny.model())]
    assert divergence(*members) < 1e-9

    warm, cold = (
        fuse(members, FusionConfig(topology, method, start=start), PAIRS)
        for start in ("warm", "random")
    )

    assert divergence(members[0], warm) < 0.01
    if topology == "N-1":  # which keeps the first member's decoder and output layer either way
        assert 5 * divergence(members[0], warm) < divergence(members[0], cold) < 0.1
    elif method != "garmash":  # which mixes equal distributions, whatever its gate
        assert divergence(members[0], cold) > 0.1


def test_three_tied_members_with_an_extra_layer_are_multiplied_out():
    narrow = tiny.model(tiny.DEEP, seed=1)
    fused = fuse([narrow, narrow, narrow], FusionConfig(), PAIRS)
    assert divergence(narrow, fused) < 0.01


def test_unlike_members_fuse_only_side_by_side():
    members = [tiny.model(tiny.DEEP, seed=1), tiny.model()]
    fused = fuse(members, FusionConfig(), PAIRS)
    assert all(
        divergence(one, fused) < divergence(one, other) for one, other in [members, members[::-1]]
    )
    with pytest.raises(UserError, match="one shape"):
        fuse(members, FusionConfig("1-N"), PAIRS)


def test_the_low_rank_head_is_the_best_of_its_rank():
    random = np.random.default_rng(0)
    x, kernel, bias = (
        random.normal(1, 1, (20_000, 8)),
        random.normal(size=(8, 30)),
        random.normal(size=30),
    )

    inner, outer = regression.low_rank_head(x, (kernel, bias), np.zeros(30), rank=4)

    def centred(logits):  # softmax ignores a shift
        return logits - logits.mean(1, keepdims=True)

    wanted = centred(x @ kernel + bias)
    error = centred((x @ inner[0] + inner[1]) @ outer[0] + outer[1]) - wanted
    least = np.linalg.norm(np.linalg.svd(wanted - wanted.mean(0), compute_uv=False)[4:])
    assert np.linalg.norm(error) == pytest.approx(least, rel=0.01)


def test_a_wide_concat_starts_closer_to_the_members_mean_logits_than_the_papers():
    members = [tiny.model(tiny.TRANSFORMER, seed) for seed in (1, 2)]
    sources = tiny.sentences(30, seed=5)

    def log_probs(model):
        return np.vstack([reference.log_probs(model, s, s[::-1]) for s in sources])

    ensemble = softmax(np.mean([log_probs(each) for each in members], axis=0), axis=1)
    wide, narrow = (
        rel_entr(ensemble, np.exp(log_probs(fuse(members, FusionConfig(wide=wide), PAIRS))))
        for wide in (True, False)
    )
    assert wide.sum() < narrow.sum()
    assert wide.sum(1).mean() < 0.01
