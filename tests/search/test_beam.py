from functools import partial

import jax
import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp
from scipy.stats import chisquare

from jaxmt.inference.translator import Translator
from jaxmt.search import batched
from jaxmt.search.beam import beam_search
from jaxmt.search.top_k import blockwise_top_k
from jaxmt.text.vocabulary import BOS, EOS, PAD, UNK
from tests import tiny
from tests.models import reference

SOURCES = tiny.sentences(11, seed=3)


def plain_search(distribution, beam, cap, penalty):
    """fairseq's rules, a hypothesis at a time."""
    alive, finished = [(0.0, [])], []
    for step in range(cap + 1):
        candidates = [
            (score + log_prob, [*prefix, token])
            for score, prefix in alive
            for token, log_prob in enumerate(distribution(prefix))
            if token not in (BOS, PAD, UNK) and (step > 0 if token == EOS else step < cap)
        ]
        best = sorted(candidates, reverse=True)[: 2 * beam]
        finished += [
            (s / len(ids) ** penalty, ids[:-1]) for s, ids in best[:beam] if ids[-1] == EOS
        ]
        alive = [one for one in best if one[1][-1] != EOS][:beam]
        if len(finished) >= beam:
            break
    return sorted(finished[:beam], reverse=True)


def assert_searches_alike(translator, distribution, beam, penalty=1.0, **options):
    found = translator.search(
        tiny.lines(SOURCES), beam, beam=beam, length_penalty=penalty, **options
    )
    reached_cap = set()
    for source, translation in zip(SOURCES, found, strict=True):
        cap = len(source) + 3
        scores, ids = zip(
            *plain_search(partial(distribution, source), beam, cap, penalty), strict=True
        )
        assert [one.text for one in translation.candidates] == tiny.lines(ids)
        np.testing.assert_allclose([one.score for one in translation.candidates], scores, atol=1e-4)
        assert ("capped" in translation.faults) == (len(ids[0]) == cap)
        reached_cap |= {len(one) == cap for one in ids}
    return reached_cap


def next_log_probs(model, source, prefix):
    return reference.log_probs(model, source, prefix)[-1]


def willing_to_end(seed, architecture=tiny.LSTM, bias=0.3):
    """A model that ends some hypotheses itself and runs others into the cap."""
    model = tiny.model(architecture, seed)
    model.params["output"]["bias"][EOS] = bias
    return model


@pytest.mark.parametrize(
    ("beam", "penalty", "batch_size", "bias"),
    [(1, 1.0, None, 0.8), (2, 1.0, 1, 0.3), (3, 0.0, 7, 0.3), (10, 1.5, None, 0.3)],
)
def test_beam_search_follows_fairseqs_rules(beam, penalty, batch_size, bias):
    model = willing_to_end(0, bias=bias)
    distribution = partial(next_log_probs, model)
    translator = Translator([model])
    capped = assert_searches_alike(translator, distribution, beam, penalty, batch_size=batch_size)
    assert capped == {False, True}  # or one of the two ways to end went untested


@pytest.mark.parametrize(("architecture", "bias"), [(tiny.LSTM, 0.3), (tiny.TRANSFORMER, 0.8)])
def test_the_decoders_state_follows_its_hypotheses_when_lanes_take_over_waiting_sentences(
    architecture, bias, monkeypatch
):
    model, lanes = willing_to_end(0, architecture, bias), []

    def noting_lanes(*arguments, **options):
        lanes.append(options["lanes"])
        return beam_search(*arguments, **options)

    monkeypatch.setattr(batched, "beam_search", noting_lanes)
    monkeypatch.setattr(batched, "_hypotheses", lambda *_: 9)

    assert_searches_alike(Translator([model]), partial(next_log_probs, model), beam=3)
    assert lanes == [3]  # one batch of all the sources, through three lanes


@pytest.mark.parametrize("mixing", ["probabilities", "log-probabilities"])
def test_an_ensemble_searches_and_scores_the_weighted_mean(mixing):
    models = [willing_to_end(0), tiny.model(tiny.fused("N-N", "concat"), seed=1)]
    translator = Translator(models, weights=[3, 1], mixing=mixing)

    def distribution(source, prefix):
        first, second = (next_log_probs(model, source, prefix) for model in models)
        if mixing == "probabilities":
            return logsumexp([first, second], axis=0, b=[[0.75], [0.25]])
        return log_softmax(0.75 * first + 0.25 * second)

    assert_searches_alike(translator, distribution, beam=2)
    source, target = SOURCES[:2]
    expected = sum(distribution(source, target[:t])[y] for t, y in enumerate([*target, EOS]))
    assert translator.score(tiny.lines([source]), tiny.lines([target])) == [
        pytest.approx(expected, abs=1e-4)
    ]


@pytest.mark.parametrize("k", [1, 5, 40])
def test_blockwise_top_k_is_exact(k):
    scores = np.random.default_rng(k).normal(size=(4, 128 * 30)).astype(np.float32)
    scores[0, :100] += 10  # all of the best in one block
    values, indices = jax.jit(blockwise_top_k, static_argnums=1)(scores, k)
    np.testing.assert_array_equal(indices, np.argsort(-scores)[:, :k])
    np.testing.assert_array_equal(values, -np.sort(-scores)[:, :k])


@pytest.mark.parametrize(("temperature", "top_k"), [(1.0, None), (0.5, 3)])
def test_samples_follow_the_tempered_and_truncated_distribution(temperature, top_k):
    model, source = willing_to_end(0), SOURCES[0]
    translator, words = Translator([model]), tiny.lines([[i] for i in range(UNK + 1, tiny.SIZE)])
    logits = reference.log_probs(model, source, [])[0, UNK + 1 :] / temperature
    logits[np.argsort(-logits)[top_k or len(logits) :]] = -np.inf
    settings = {"temperature": temperature, "top_k": top_k}

    lists = [translator.search(tiny.lines([source]), 100, seed=n, **settings) for n in range(20)]

    samples = [one for [found] in lists for one in found.candidates]
    counts = np.array([sum(one.text[0] == word for one in samples) for word in words])
    possible = np.isfinite(logits)
    assert counts[possible].sum() == len(samples) == 2000

    def p_value(sharpening):
        expected = 2000 * np.exp(log_softmax(sharpening * logits[possible]))
        return chisquare(counts[possible], expected).pvalue

    assert p_value(1) > 0.01
    assert max(p_value(0.75), p_value(1.33)) < 0.001  # a wrong temperature would show
    texts = [one.text for one in samples[:100]]
    totals = [one.score * (len(one.text.split()) + 1) for one in samples[:100]]
    np.testing.assert_allclose(
        translator.score(tiny.lines([source] * 100), texts), totals, atol=1e-3
    )


def test_sampling_ignores_batching_and_from_the_top_one_is_greedy_search():
    translator, lines = Translator([willing_to_end(0)]), tiny.lines(SOURCES)
    sampled = translator.translate(lines, temperature=1)
    assert translator.translate(lines[::-1], temperature=1, batch_size=4)[::-1] == sampled
    assert translator.translate(lines, temperature=1, seed=2) != sampled
    assert translator.translate(lines, top_k=1) == translator.translate(lines, beam=1)
