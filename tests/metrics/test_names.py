import pytest

from jaxmt.metrics.names import name_scores

EXAMPLE = {
    "smith smyth": "smith smithe smyth smis smiss smithy smeth smit smys simith",
    "dennin denning": "danning denning dennin daning dannin danin denin dening tanning tannin",
    "kate cate kait": "cate kat kate kaite kait cait kayt katt keit kett",
    "an anne": "ann ane ahn on arn en am un ang an",
    "reed": "lid rid read ried reid ride lead leed rede reade",
}


def test_the_scores_are_those_of_the_shared_tasks_script():
    candidates = [each.upper().split() for each in EXAMPLE.values()]
    scores = name_scores(candidates, [each.split() for each in EXAMPLE])
    official = {"acc": 0.4, "mean_f": 0.788571, "mrr": 0.52, "map_ref": 0.344444}
    assert scores == pytest.approx(official, abs=1e-6)


def test_no_answer_and_an_eleventh_score_nothing():
    assert set(name_scores([[], [*"bcdefghijk", "a"]], [["a"], ["a"]]).values()) == {0}


def test_a_repeated_candidate_keeps_its_rank_as_in_the_shared_tasks_script():
    assert name_scores([["x", "X", "a"]], [["a"]])["mrr"] == 1 / 3
    assert name_scores([["x"] * 10 + ["a"]], [["a"]])["mrr"] == 0
    assert name_scores([["a", "A"]], [["a", "b"]])["map_ref"] == (1 / 1 + 2 / 2) / 2


def test_quotation_marks_and_spaces_around_an_answer_are_no_part_of_it():
    assert set(name_scores([['" Smith"'], ["Reed"]], [["smith"], ['"Reed" ']]).values()) == {1}
