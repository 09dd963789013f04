import math
from types import SimpleNamespace

import numpy as np
import pytest

from jaxmt.config.transliteration import JSCMConfig, Transliteration
from jaxmt.translit import ncm
from jaxmt.translit.jscm import pieces, train_jscm
from jaxmt.translit.systems import SYSTEMS


def accuracy(system, dev):
    lists = system.nbest(list(dev), 1)
    return np.mean([each[0].text in right for each, right in zip(lists, dev.values(), strict=True)])


@pytest.mark.parametrize("name", [name for name, kind in SYSTEMS.items() if kind.train])
def test_a_system_learns_the_rules_and_is_the_same_once_saved(name, training, tmp_path):
    system = SYSTEMS[name].train(training, getattr(Transliteration(), name))
    system.save(tmp_path)
    names = list(training.dev)

    lists = system.nbest([*names, "é"], 5)

    assert accuracy(system, training.dev) > 0.9
    assert lists.pop() == []
    assert all(sum(math.exp(score) for _, score in each) < 1 + 1e-9 for each in lists)
    # Nor does a name's answer depend on its neighbours.
    assert SYSTEMS[name].load(tmp_path).nbest(names[::-1], 5) == lists[::-1]


@pytest.mark.parametrize(("order", "answer"), [(1, "卡雷"), (2, "卡尔")])
def test_the_order_of_jscm_sets_how_much_context_counts(order, answer):
    alignments = [[("re", "雷"), ("ka", "卡")]] * 9 + [[("ka", "卡"), ("re", "尔")]] * 3
    system = train_jscm(SimpleNamespace(alignments=alignments), JSCMConfig(order, None))
    assert system.nbest(["kare"], 1)[0][0].text == answer


def test_the_last_piece_of_a_unit_carries_its_characters_in_either_direction():
    assert pieces(("son", "森"), 2) == pieces(("森", "son"), 2) == [("so", ""), ("n", "森")]
    assert pieces(("son", "森"), None) == [("son", "森")]


def test_phrase_features_are_those_of_their_counts():
    alignments = [[("s", "斯"), ("ta", "塔")]] * 3 + [[("s", "史")], [("th", "斯")]]
    table, features = ncm.phrase_table(alignments, 2)
    rows = dict(zip(table.units, features, strict=True))
    # 斯 is linked to s three times, and to t and h once each; t to 塔 three times and 斯 once.
    np.testing.assert_allclose(rows["s", "斯"], [*np.log([2.2 / 4, 2.2 / 4, 3 / 4, 3 / 5]), 1, 1])
    lexical = [3 / 4 * (3 / 4 + 1) / 2, 3 / 5 / 2 / 2]
    np.testing.assert_allclose(rows["sta", "斯塔"], [*np.log([2.2 / 3, 2.2 / 3, *lexical]), 2, 1])


def test_tuning_mends_bad_weights(training, monkeypatch):
    monkeypatch.setattr(ncm, "START", np.array([0.05, 0, 0, 0, 2, 0, 0.05]))
    tuned = ncm.train_ncm(training, Transliteration().ncm)
    monkeypatch.setattr(ncm, "TUNING_ROUNDS", 0)
    untuned = ncm.train_ncm(training, Transliteration().ncm)
    assert accuracy(untuned, training.dev) < 0.6 < 0.9 < accuracy(tuned, training.dev)
