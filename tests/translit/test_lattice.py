import itertools

import numpy as np
import pytest

from jaxmt.translit import kneser_ney
from jaxmt.translit.lattice import UnitLanguageModel, search
from jaxmt.translit.strings import flatten
from jaxmt.translit.units import UnitTable

NAMES = ["".join(each) for size in (1, 3, 4) for each in itertools.product("ab", repeat=size)]


def all_paths(name, units):
    if not name:
        yield [0]
    for index, (source, _) in enumerate(units):
        if name.startswith(source):
            yield from ([index, *rest] for rest in all_paths(name[len(source) :], units))


@pytest.mark.parametrize("order", [1, 2, 4])
def test_search_equals_brute_force(order):
    generator = np.random.default_rng(order)
    # Few targets, so that many paths spell the same.
    pairs = itertools.product(["a", "b", "ab", "aba"], ["x", "y", "xy"])
    table = UnitTable.commonest({unit: generator.integers(1, 9) for unit in pairs})
    tokens = [[0], *(generator.integers(1, 3, len(t)).tolist() for _, t in table.units[1:])]
    model = kneser_ney.estimate(generator.integers(1, 3, (30, 4)).tolist(), 3, order)
    scores, spans = generator.normal(size=len(table.units)), table.spans(NAMES)
    language = UnitLanguageModel(model, *flatten(tokens), weight=0.7)

    found = search(table, language, spans, scores, spans.first_unit, 8, beam=100, margin=np.inf)

    for name, (start, stop) in zip(NAMES, itertools.pairwise(found.first_path), strict=True):
        paths = list(all_paths(name, table.units))
        read = [[token for unit in path[:-1] for token in tokens[unit]] for path in paths]
        totals = 0.7 * model.log_probabilities(read) + [scores[path].sum() for path in paths]
        best = {}
        for total, path in sorted(zip(totals, paths, strict=True), reverse=True):
            best.setdefault("".join(table.units[unit][1] for unit in path), total)
        expected = np.array([*best.values()][:8]) - np.logaddexp.reduce(totals)
        np.testing.assert_allclose(found.scores[start:stop], expected, atol=1e-6)
        # Some spellings tie, so each is checked by its own score.
        own = [best[text] for text in set(found.texts[start:stop])]
        np.testing.assert_allclose(sorted(own, reverse=True), [*best.values()][:8], atol=1e-6)


def test_a_letter_seen_only_inside_units_still_has_one():
    table = UnitTable.commonest({("th", "斯"): 3, ("t", "特"): 1})
    assert ("h", "斯") in table.units
