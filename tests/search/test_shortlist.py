from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.data.shortlist import Shortlist
from jaxmt.experiments import shortlisting
from jaxmt.experiments.stages import Stages
from jaxmt.inference.translator import Translator
from jaxmt.store.model import Model
from jaxmt.text.vocabulary import PAD, Vocabulary
from tests import tiny
from tests.golden import Reversal

WORDS = tuple(map("".join, product("bcdfghjklm", "aeiou", "nprstv")))
FREQUENT = 128


def opted_in(model):
    return replace(model, decode=replace(model.decode, shortlist=True))


def test_a_word_gets_its_translation_first_and_a_word_spelt_alike_before_that():
    random = np.random.default_rng(0)
    sources = random.integers(4, 304, (2000, 6))
    meaning = np.r_[0:4, 4 + random.permutation(300)]
    pairs = Pairs((Sequences.of(sources),), Sequences.of(meaning[sources]), np.arange(2000))
    source, target = Vocabulary(WORDS), Vocabulary([word.upper() for word in WORDS])

    frequent, translations = Shortlist.learn(pairs, source, target, FREQUENT)
    _, with_copies = Shortlist.learn(pairs, source, source, FREQUENT)

    counts, rare = np.bincount(meaning[sources].ravel()), np.setdiff1d(np.arange(304), frequent)
    assert [*frequent[:4]] == [0, 1, 2, 3]
    assert counts[frequent[4:]].min() >= counts[rare].max()
    assert {*translations.ravel()} <= {PAD, *rare}
    has_rare_meaning = np.isin(meaning, rare)
    assert (translations[has_rare_meaning, 0] == meaning[has_rare_meaning]).all()
    assert (with_copies[rare, 0] == rare).all()


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(1)
    order = np.r_[0:4, 4 + random.permutation(300)]
    translations = random.choice([PAD, *order[FREQUENT:]], (304, 16))  # so with repeats
    translations[:4] = PAD
    shortlist = Shortlist(order[:FREQUENT], translations)
    return replace(
        opted_in(tiny.model(tiny.DEEP, words=WORDS)), shortlist=shortlist, source_limit=60
    )


def test_search_is_that_of_a_model_without_the_other_words_whatever_the_batch(model, tmp_path):
    untied = replace(opted_in(tiny.model(words=WORDS)), shortlist=model.shortlist, source_limit=60)
    untied.save(tmp_path / "model")
    lines = ["ban bap ban", "kit", " ".join(WORDS[:20])]
    together = Translator([Model.load(tmp_path / "model")]).search(lines, 3)
    for line, found in zip(lines[:2], together, strict=False):
        own = model.shortlist.translations[untied.sources[0].encode([line])[0]]
        allowed = np.isin(np.arange(384), [*model.shortlist.frequent, *own.ravel()])
        output = untied.params["output"]
        output = output | {"bias": np.where(allowed, output["bias"], -1e9).astype(np.float32)}
        masked = replace(untied, params=untied.params | {"output": output}, shortlist=None)
        [expected] = Translator([masked]).search([line], 3)
        assert [each.text for each in found.candidates] == [e.text for e in expected.candidates]
        assert expected.candidates[0].score < 0
        assert found.candidates[0].score == pytest.approx(expected.candidates[0].score, abs=1e-4)


@pytest.mark.slow
def test_an_ensemble_shares_the_list_and_raw_search_and_scores_stay_exact(model):
    lines, exact = ["ban bap", "kit"], replace(model, shortlist=None)

    def best(models, raw=False, **settings):
        return [
            f.candidates[0].score for f in Translator(models, raw=raw).search(lines, **settings)
        ]

    assert best([model, model]) == pytest.approx(best([model]), abs=1e-4)
    assert best([model]) != best([exact]) == best([model], shortlist=False)
    assert best([model], raw=True) == best([exact], raw=True)
    assert Translator([model]).score(lines, lines) == Translator([exact]).score(lines, lines)


@pytest.mark.parametrize("fast, is_kept", [(19.95, True), (19.8, False)])
def test_a_run_keeps_a_shortlist_only_if_dev_bleu_holds(monkeypatch, tmp_path, fast, is_kept):
    model, scores = opted_in(tiny.model()), iter([20, fast])
    assert shortlisting.shortlisted("small", model, Reversal(), Stages(tmp_path)) is model
    monkeypatch.setattr(shortlisting, "_LARGE", tiny.SIZE)
    unasked = tiny.model()
    assert shortlisting.shortlisted("large", unasked, Reversal(), Stages(tmp_path)) is unasked
    monkeypatch.setattr(shortlisting, "bleu", lambda *arguments, **options: next(scores))
    monkeypatch.setattr(Translator, "search", lambda *arguments, **options: [])
    for _ in "made", "reused":
        found = shortlisting.shortlisted("large", model, Reversal(), Stages(tmp_path))
        assert (found.shortlist is not None, found.digest != model.digest) == (is_kept, is_kept)
