from functools import partial

import jax
import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp

from jaxmt.inference.translator import Translator
from jaxmt.search import batched
from jaxmt.search.top_k import blockwise_top_k
from jaxmt.text.vocabulary import BOS, EOS, PAD, UNK
from tests import tiny
from tests.models import reference

SOURCES = tiny.sentences(11, seed=3)


def plain_search(next_log_probs, beam, cap, penalty):
    """fairseq's rules, a hypothesis at a time."""
    alive, finished = [(0.0, [])], []
    for step in range(cap + 1):
        candidates = [
            (score + log_prob, [*prefix, token])
            for score, prefix in alive
            for token, log_prob in enumerate(next_log_probs(prefix))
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
    for source, translation in zip(SOURCES, found, strict=True):
        cap = len(source) + 3
        scores, ids = zip(
            *plain_search(partial(distribution, source), beam, cap, penalty), strict=True
        )
        assert [one.text for one in translation.candidates] == tiny.lines(ids)
        np.testing.assert_allclose([one.score for one in translation.candidates], scores, atol=1e-4)
        assert translation.capped == (len(ids[0]) == cap)


def willing_to_end(seed):
    """A model that ends some hypotheses itself and runs others into the cap."""
    model = tiny.model(seed=seed)
    model.params["output"]["bias"][EOS] = 0.8
    return model


@pytest.mark.parametrize(
    ("beam", "penalty", "batch_size"), [(1, 1.0, None), (3, 1.0, 1), (3, 0.0, 7), (10, 1.5, None)]
)
def test_beam_search_follows_fairseqs_rules(beam, penalty, batch_size):
    model = willing_to_end(0)

    def distribution(source, prefix):
        return reference.log_probs(model, source, prefix)[-1]

    assert_searches_alike(Translator([model]), distribution, beam, penalty, batch_size=batch_size)


def test_lanes_that_take_over_waiting_sentences_change_nothing(monkeypatch):
    translator, lines = Translator([tiny.model(seed=2)]), tiny.lines(SOURCES)
    all_at_once = translator.search(lines, 3, beam=3)
    assert len({len(one.candidates[-1].text) for one in all_at_once}) > 1  # lanes end apart

    for limits in "_CPU", "_ACCELERATOR":
        monkeypatch.setattr(batched, limits, batched._CPU._replace(hypotheses=9))
    in_three_lanes = translator.search(lines[::-1], 3, beam=3)[::-1]

    for got, expected in zip(in_three_lanes, all_at_once, strict=True):
        assert got.candidates == [
            (text, pytest.approx(s, abs=1e-5)) for text, s in expected.candidates
        ]


@pytest.mark.parametrize("mixing", ["probabilities", "log-probabilities"])
def test_an_ensemble_searches_and_scores_the_weighted_mean(mixing):
    models = [willing_to_end(0), tiny.model(tiny.fused("N-N", "concat"), seed=1)]
    translator = Translator(models, weights=[3, 1], mixing=mixing)

    def distribution(source, prefix):
        first, second = (reference.log_probs(model, source, prefix)[-1] for model in models)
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


def test_a_transformers_cache_follows_its_hypotheses_through_reordering_and_lane_changes(
    monkeypatch,
):
    model = tiny.model(tiny.TRANSFORMER)
    for limits in "_CPU", "_ACCELERATOR":
        monkeypatch.setattr(batched, limits, batched._CPU._replace(hypotheses=9))

    def distribution(source, prefix):
        return reference.log_probs(model, source, prefix)[-1]

    assert_searches_alike(Translator([model]), distribution, beam=3)


@pytest.mark.parametrize(("temperature", "top_k"), [(1.0, None), (0.5, 3)])
def test_samples_follow_the_tempered_and_truncated_distribution(temperature, top_k):
    model, source = willing_to_end(0), SOURCES[0]
    translator, words = Translator([model]), tiny.lines([[i] for i in range(UNK + 1, tiny.SIZE)])
    logits = reference.log_probs(model, source, [])[0, UNK + 1 :] / temperature
    logits[np.argsort(-logits)[top_k or len(logits) :]] = -np.inf
    settings = {"temperature": temperature, "top_k": top_k}

    lists = [translator.search(tiny.lines([source]), 100, seed=n, **settings) for n in range(20)]

    samples = [one for [found] in lists for one in found.candidates]
    shares = [np.mean([one.text[0] == word for one in samples]) for word in words]
    assert len(samples) == 2000
    np.testing.assert_allclose(shares, np.exp(log_softmax(logits)), atol=0.035)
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
