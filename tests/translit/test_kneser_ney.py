import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.translit import kneser_ney

VOCABULARY = 5
texts = st.lists(st.lists(st.integers(1, 3), max_size=6), min_size=1, max_size=30)


def plain_kneser_ney(text, order):
    """Chen and Goodman's equations, with dictionaries. ^ opens a sequence and 0 closes it."""
    grams = Counter(
        tuple(row[start : start + length])
        for row in (["^", *each, 0] for each in text)
        for length in range(1, order + 1)
        for start in range(len(row) - length + 1)
    )
    del grams["^",]
    predecessors = Counter(gram[1:] for gram in grams)
    counts = {g: n if len(g) == order or g[0] == "^" else predecessors[g] for g, n in grams.items()}

    def discount(gram):
        same_order = [count for other, count in counts.items() if len(other) == len(gram)]
        n, k = {c: same_order.count(c) + 0.5 for c in range(1, 5)}, min(counts[gram], 3)
        return min(max(k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k], k / 10), k)

    def probability(history, token):
        lower = probability(history[1:], token) if history else 1 / VOCABULARY
        if not (seen := [gram for gram in counts if gram[:-1] == history]):
            return lower
        gram = (*history, token)
        own = counts[gram] - discount(gram) if gram in counts else 0
        return (own + sum(map(discount, seen)) * lower) / sum(counts[each] for each in seen)

    return probability


@given(texts, st.integers(1, 5), st.sampled_from([1, 1.3]))
def test_every_distribution_sums_to_one(text, order, smoothing):
    model = kneser_ney.estimate(text, VOCABULARY, order, smoothing)
    states = {model.start}
    for _ in range(order):
        steps = [[kneser_ney.advance(*model, s, t) for t in range(VOCABULARY)] for s in states]
        np.testing.assert_allclose(np.exp(np.array(steps)[..., 0]).sum(1), 1, rtol=1e-5)
        states = {state for row in steps for _, state in row}


@pytest.mark.parametrize("order", [1, 2, 4])
def test_probabilities_are_those_of_the_equations(order):
    generator = np.random.default_rng(order)
    text = [generator.integers(1, 4, generator.integers(6)).tolist() for _ in range(40)]
    probability = plain_kneser_ney(text, order)
    probes = [list(each) for each in itertools.product([1, 2, 4], repeat=3)]

    found = kneser_ney.estimate(text, VOCABULARY, order).log_probabilities(probes)

    for probe, log_probability in zip(probes, found, strict=True):
        row = ("^", *probe, 0)
        terms = [probability(row[max(i + 1 - order, 0) : i], row[i]) for i in range(1, len(row))]
        assert log_probability == pytest.approx(np.log(terms).sum(), abs=1e-4)
