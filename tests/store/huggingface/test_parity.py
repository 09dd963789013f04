"""Each family gives what transformers gave, which `make_fixtures.py` recorded."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from jaxmt.data.sequences import Sequences
from jaxmt.search import batched
from jaxmt.search.batched import score_lines, search_lines
from jaxmt.search.scorers import ModelScorer
from jaxmt.store.checkpoints import load_model
from jaxmt.text.pretrained import control

FOLDER = Path(__file__).parent
FAMILIES = ["marian", "m2m100", "nllb", "mbart", "bart"]


@cache
def fixture(family):
    rows = [*map(json.loads, (FOLDER / family / "expected.jsonl").read_bytes().splitlines())]
    return load_model(f"{FOLDER / family}:zh-en"), {
        key: [row[key] for row in rows] for key in rows[0]
    }


def named(pipeline, ids):
    """Our ids as transformers' tokens."""
    prefix = control("")[:-1]
    tokens = pipeline.vocabulary.tokens(ids)
    return [token[len(prefix) : -1] if token.startswith(prefix) else token for token in tokens]


def scorer_and_sources(model, lines):
    scorer = ModelScorer.of(model.network(), model.params, (0,), "float32")
    return scorer, (Sequences.of(model.sources[0].encode(lines)),)


@pytest.mark.parametrize("family", FAMILIES)
def test_tokens_and_forced_scores_are_those_of_transformers(family):
    model, expected = fixture(family)
    for name, side in ("source", model.sources[0]), ("target", model.target):
        assert [named(side, ids) for ids in side.encode(expected[name])] == expected[
            f"{name}_tokens"
        ]
    targets = Sequences.of(model.target.encode(expected["target"]))
    scores = score_lines(*scorer_and_sources(model, expected["source"]), targets, None)
    np.testing.assert_allclose(scores, expected["score"], atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_beam_search_is_that_of_transformers_also_when_lanes_change_sentences(family, monkeypatch):
    model, expected = fixture(family)
    monkeypatch.setattr(batched, "_hypotheses", lambda *_: 9)

    found = search_lines(*scorer_and_sources(model, expected["source"]), model.decode, None, 1)

    assert [named(model.target, best.ids) for [best] in found] == expected["beam"]
    np.testing.assert_allclose([best.score for [best] in found], expected["beam_score"], atol=1e-3)
    texts = [model.target.decode(best.ids) for [best] in found]
    assert texts == [" ".join(text.split()) for text in expected["text"]]


@pytest.mark.parametrize("family", ["marian", "nllb"])
def test_greedy_search_is_that_of_transformers_also_when_it_first_lacks_room(family, monkeypatch):
    model, expected = fixture(family)
    monkeypatch.setattr(batched, "_usual_width", lambda length: 3)
    config = replace(model.decode, beam=1, stopping="heuristic")

    found = search_lines(*scorer_and_sources(model, expected["source"]), config, None, 1)

    assert max(map(len, expected["greedy"])) > 3
    assert [named(model.target, best.ids) for [best] in found] == expected["greedy"]
