import random

import numpy as np
import pytest

from jaxmt.combine import loglinear
from jaxmt.combine.rescoring import Rescorer, tune_rescorer
from jaxmt.nbest import Hypothesis


def guesses(seed):
    """The right answer is a. Two systems lean to it, and one is noise."""
    rng = random.Random(seed)

    def ranked(lead):
        scored = [Hypothesis(text, rng.gauss(-3, 1) + lead * (text == "a")) for text in "abcde"]
        return sorted(scored, key=lambda each: -each.score)[:4]

    leads = {"good": 1.5, "fair": 1.2, "noise": 0}
    return {name: [ranked(lead) for _ in range(400)] for name, lead in leads.items()}


def accuracy(lists):
    return np.mean([each[0].text == "a" for each in lists])


def test_rescoring_beats_each_system_on_new_lines_as_cross_validation_foretells(tmp_path):
    rescorer, held_out = tune_rescorer(guesses(0), [["a"]] * 400)
    test = guesses(1)
    rescorer.save(tmp_path / "weights.json")

    combined = Rescorer.load(tmp_path / "weights.json").nbest(test, 5)

    assert accuracy(combined) > max(map(accuracy, test.values())) + 0.05
    assert accuracy(combined) == pytest.approx(held_out, abs=0.07)
    assert np.exp([score for _, score in combined[0]]).sum() == pytest.approx(1)


def test_a_line_that_some_systems_cannot_answer_takes_the_others_answers():
    rescorer = Rescorer(("a", "b"), (1, 1, 0, 1, 1, 0, 0))
    outputs = {"a": [[], []], "b": [[Hypothesis("x", -1.0)], []]}
    assert rescorer.nbest(outputs, 3) == [[("x", 0.0)], []]


def test_fitted_weights_are_a_peak_of_the_penalised_likelihood():
    generator = np.random.default_rng(0)
    features, right = generator.normal(size=(30, 4, 3)), generator.random((30, 4)) < 0.3

    def likelihood(weights):
        odds = np.exp(features @ weights)
        shares = (odds * right).sum(1) / odds.sum(1)
        return (
            np.log(shares[right.any(1)]).sum() - loglinear.RIDGE * np.square(weights - 1).sum() / 2
        )

    line = np.arange(120) // 4
    weights = loglinear.fit_weights(features.reshape(-1, 3), line, right.ravel(), np.ones(3))

    for step in np.vstack([np.eye(3), -np.eye(3)]) * 0.01:
        assert likelihood(weights + step) < likelihood(weights)
