import json
import random

import numpy as np
import pytest
import sacrebleu
from scipy.special import expit

from jaxmt.combine import agreement
from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import Pool, one_best
from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.tuning import tune
from jaxmt.errors import UserError
from jaxmt.nbest import Hypothesis, first_choices
from tests.combine.noisy import CHINESE, corrupt, sentences

RATES = {"good": 0.15, "fair": 0.25, "middling": 0.3, "poor": 0.7}


def corpus(seed, rates=RATES, **language):
    truth = sentences(60, seed, **language)
    return truth, {
        name: one_best(corrupt(truth, rate, f"{seed}{name}", **language))
        for name, rate in rates.items()
    }


@pytest.mark.parametrize(
    ("metric", "language", "peer"),
    [
        ("bleu", {}, sacrebleu.BLEU()),
        ("chrf", {}, sacrebleu.CHRF()),
        ("bleu", {"words": CHINESE, "space": ""}, sacrebleu.BLEU(tokenize="zh")),
    ],
)
def test_a_tuned_combination_beats_the_best_system_on_unseen_lines(metric, language, peer):
    (dev_truth, dev), (truth, test) = corpus(0, **language), corpus(1, **language)

    tuning = tune(dev, [dev_truth], metric)

    weights = tuning.combiner.system_weights
    assert max(weights, key=weights.get) == tuning.best == "good"
    assert min(weights, key=weights.get) == "poor"
    on_dev = peer.corpus_score(first_choices(dev["good"]), [dev_truth]).score
    assert tuning.system_scores["good"] == pytest.approx(on_dev)
    combined, alone = (
        peer.corpus_score(lines, [truth]).score
        for lines in (tuning.combiner.combine(test), first_choices(test["good"]))
    )
    assert combined > alone + 5


def test_the_best_system_is_returned_when_combining_cannot_gain():
    rates = {"fine": 0.02, "poor": 0.5, "worse": 0.6}
    (dev_truth, dev), (_, test) = corpus(0, rates), corpus(1)
    test = dict(zip(rates, test.values(), strict=False))

    tuning = tune(dev, [dev_truth])

    assert "does not gain" in tuning.summary()
    assert tuning.combiner.combine(test) == first_choices(test["fine"])


def test_a_system_that_leads_only_by_chance_is_not_relied_on():
    truth = sentences(20, 0)
    # Two systems that err on different lines, where a vote of two cannot tell which is right.
    wrong = corrupt(truth, 0.5, "wrong")
    halves = [[(wrong if i % 2 == k else truth)[i] for i in range(20)] for k in range(2)]
    tuning = tune(dict(zip("ab", map(one_best, halves), strict=True)), [truth], method="mbr")

    assert (
        abs(tuning.held_out_score - tuning.system_scores[tuning.best]) < tuning.standard_error / 2
    )
    assert tuning.combiner.single is None


def test_the_order_of_the_systems_does_not_change_the_tuning():
    truth, dev = corpus(0)
    assert tune(dev, [truth]) == tune(dict(reversed(dev.items())), [truth])


def test_the_fit_is_where_the_penalised_likelihood_is_flat():
    truth, dev = corpus(0)
    pool = Pool(list(dev.values()), "word", QuoteStyle())
    features = agreement.NgramFeatures(pool, "ranks")
    right = pool.table.occurs_in([[tuple(line.split())] for line in truth])

    weights = np.array(agreement.fit(features, right, right >= 0).coefficients)

    def slope(w):
        pull = agreement.RIDGE * (w - agreement.Agreement.equal(4).coefficients)
        return np.abs(features.matrix.T @ (expit(features.matrix @ w) - right) + pull).max()

    assert slope(weights) < slope(np.array(agreement.Agreement.equal(4).coefficients)) / 100


def test_the_references_quotation_marks_are_adopted_unless_declined():
    truth, dev = corpus(0)
    dev = {name: one_best([f"it's {t}" for t in first_choices(dev[name])]) for name in dev}
    references = [[f"it’s {line}" for line in truth]]
    for match, word in ((True, "it’s"), (False, "it's")):
        combined = tune(dev, references, match_quotes=match).combiner.combine(dev)
        assert {line.split()[0] for line in combined} == {word}


@pytest.mark.parametrize("method", ["network", "mbr"])
def test_names_are_tuned_for_accuracy_from_scored_lists(method):
    def names(seed):
        truth, rng = sentences(150, seed, CHINESE, "", (2, 4)), random.Random(seed)

        def guesses(name):
            wrong = [name[:-1] + rng.choice(CHINESE) for _ in range(3)]
            scored = [
                Hypothesis(text, rng.gauss(-3, 1) + (text == name)) for text in [name, *wrong]
            ]
            return sorted(scored, key=lambda each: -each.score)

        return truth, {system: [*map(guesses, truth)] for system in "abc"}

    (dev_truth, dev), (truth, test) = names(0), names(1)
    tuning = tune(dev, [[""] * 150, dev_truth], "accuracy", method, unit="character")

    right = np.mean(np.array(first_choices(dev[tuning.best])) == dev_truth)
    assert tuning.system_scores[tuning.best] == pytest.approx(100 * right)
    assert right < 0.7
    # Only the right name is on all three lists.
    assert np.mean(np.array(tuning.combiner.combine(test)) == truth) > 0.9


def test_saved_weights_load_unchanged_and_damaged_ones_are_refused(tmp_path):
    truth, dev = corpus(0)
    combiner, path = tune(dev, [truth]).combiner, tmp_path / "weights.json"
    combiner.save(path)
    assert Combiner.load(path) == combiner

    saved = json.loads(path.read_text())
    for change in ({"aligner": "giza"}, {"systems": ["one"]}, {"version": 2}):
        path.write_text(json.dumps(saved | change))
        with pytest.raises(UserError, match=r"weights\.json holds no saved combination weights"):
            Combiner.load(path)
    with pytest.raises(UserError, match="poor is missing"):
        combiner.combine({name: dev[name] for name in ("good", "fair", "middling")})


def test_too_small_a_dev_set_is_refused():
    with pytest.raises(UserError, match="needs 5 or more"):
        tune({"a": one_best(["x"]), "b": one_best(["y"])}, [["x"]])


def test_dev_lines_with_no_reference_are_left_out():
    truth, dev = corpus(0)
    cut = {name: lists[:30] for name, lists in dev.items()}
    gapped = [*truth[:30], *[""] * (len(truth) - 30)]
    assert tune(dev, [gapped], method="mbr") == tune(cut, [truth[:30]], method="mbr")
