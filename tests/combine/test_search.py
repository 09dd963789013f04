import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.combine.network import SKIP
from jaxmt.combine.ngrams import NgramTable
from jaxmt.combine.search import Search

SEQUENCES = st.lists(st.sampled_from("abc"), max_size=6).map(tuple)
LINE = st.lists(SEQUENCES, min_size=1, max_size=3)


def events(tokens):
    """(n-gram, k) for the k-th occurrence of each n-gram."""
    padded = ("", *tokens, "")
    counts = Counter(padded[i : i + n] for n in range(1, 5) for i in range(len(padded) - n + 1))
    return {(ngram, k) for ngram, count in counts.items() for k in range(count)}


def spell(table, event):
    node = table.event_node[event]
    line, k, ngram = table.line[node], event - table.first_event[node], ()
    while table.order[node]:
        ngram, node = (table.words[table.token[node]], *ngram), table.parent[node]
    return line, (ngram, k)


@given(st.lists(st.tuples(LINE, st.lists(st.sampled_from("abcx"), max_size=6)), min_size=1))
def test_the_table_holds_each_candidates_ngrams_and_finds_the_references(lines):
    table = NgramTable([candidates for candidates, _ in lines])
    spelt = [spell(table, event) for event in range(len(table.event_node))]

    expected = [{(i, e) for e in events(c)} for i, (line, _) in enumerate(lines) for c in line]
    assert [{spelt[e] for e in np.flatnonzero(row)} for row in table.holds.toarray()] == expected
    right = table.occurs_in([[tuple(reference)] for _, reference in lines])
    assert right.tolist() == [event in events(lines[line][1]) for line, event in spelt]


@given(
    LINE,
    st.lists(st.lists(st.sampled_from(["a", "b", "c", SKIP]), min_size=1, max_size=2), max_size=5),
)
def test_a_wide_search_ranks_paths_as_brute_force_does(candidates, arcs):
    table = NgramTable([[("a", "b", "c"), *candidates]])
    rng = np.random.default_rng(0)
    gains = rng.random(len(table.event_node))
    gain_of = {spell(table, event)[1]: gain for event, gain in enumerate(gains)}
    slots = [{token: rng.random() for token in tokens} for tokens in arcs]
    best = {}
    for path in itertools.product(*slots):
        tokens = tuple(filter(None, path))
        dissent = sum(1 - slot[token] for slot, token in zip(slots, path, strict=True))
        score = sum(gain_of.get(e, 0) for e in events(tokens)) - 0.3 * dissent - 0.7 * len(tokens)
        best[tokens] = max(score, best.get(tokens, -np.inf))

    found = Search(table, 0, slots).best_paths(gains, 0.3, -0.7, 32)

    assert {tuple(filter(None, path)): score for path, score in found} == pytest.approx(best)
    assert [score for _, score in found] == pytest.approx(sorted(best.values(), reverse=True))
