from dataclasses import replace
from statistics import mean, stdev

import numpy as np
import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

from jaxmt.errors import UserError
from jaxmt.metrics import analysis
from jaxmt.metrics.evaluation import SystemOutput, TestSet, evaluate
from jaxmt.reports.tables import scores_table

generator = np.random.default_rng(0)


def garbled(lines, rate):
    return [
        " ".join("x" if generator.random() < rate else word for word in line.split())
        for line in lines
    ]


def make_test_set(name, count):
    lengths = generator.integers(4, 15, count)
    lines = [" ".join(generator.choice(list("abcdEFG"), length)) for length in lengths]
    return TestSet(name, [lines, garbled(lines, 0.1)], ["字" * 5 * length for length in lengths])


DEV, TEST = SETS = [make_test_set("dev", 41), make_test_set("test", 25)]
SYSTEMS = [
    SystemOutput(name, {each.name: garbled(each.references[0], rate) for each in SETS}, group=group)
    for name, rate, group in [("a", 0.3, "base"), ("b", 0.28, "base"), ("c", 0.1, "")]
]


def peer(system, test_set, lines=None, **settings):
    def chosen(texts):
        return texts if lines is None else [texts[line] for line in lines]

    references = [chosen(each) for each in test_set.references]
    hypotheses = chosen(system.hypotheses[test_set.name])
    return sacrebleu.BLEU(**settings).corpus_score(hypotheses, references).score


@pytest.mark.parametrize("baseline", [["a", "b"], ["base"]])
def test_the_gain_is_over_the_baselines_mean_and_averaged_over_test_sets(baseline):
    a, b, c = (mean(peer(system, each) for each in SETS) for system in SYSTEMS)

    evaluation = evaluate(SYSTEMS, SETS, baseline=baseline)

    assert evaluation["c"].average["bleu"][:2] == pytest.approx((c, c - (a + b) / 2))
    assert evaluation["a"].average["bleu"].gain is None
    spread = analysis.seed_spreads(evaluation)["base"]
    assert spread.mean["bleu"] == pytest.approx(mean([a, b]))
    assert spread.deviation["bleu"] == pytest.approx(stdev([a, b]))


def test_intervals_and_p_values_equal_sacrebleus():
    metrics = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}
    named = [(system.name, system.hypotheses["test"]) for system in SYSTEMS]
    _, columns = PairedTest(named, metrics, TEST.references, test_type="bs")()

    evaluation = evaluate(SYSTEMS, [TEST], baseline=["a"], significance=True, ter=True)

    for key, column in zip(metrics, list(columns.values())[1:], strict=True):
        for result, expected in zip(evaluation.results, column, strict=True):
            score = result.average[key]
            assert (score.value, score.margin, score.p_value) == pytest.approx(
                (expected.score, expected.ci, expected.p_value), abs=1e-4
            )


def test_a_copy_of_the_baseline_is_not_significantly_different():
    systems = [SYSTEMS[0], replace(SYSTEMS[0], name="copy")]

    evaluation = evaluate(systems, SETS, baseline=["a"], significance=True)

    assert evaluation["copy"].average["bleu"].p_value == 1


@pytest.mark.parametrize("lines", [1, 2, 4])
def test_a_few_lines_won_are_no_surer_than_a_run_of_coin_tosses(lines):
    right, wrong = ["a b c d"] * lines, ["a b c x"] * lines
    systems = [SystemOutput("old", {"t": wrong}), SystemOutput("new", {"t": right})]

    evaluation = evaluate(systems, [TestSet("t", [right])], baseline=["old"], significance=True)

    assert evaluation["new"].average["bleu"].p_value == 1 / 2**lines


def test_multi_bleu_is_uncased_unsmoothed_and_leaves_punctuation_alone():
    test_set = TestSet("t", [["a b c d e ."]])
    systems = [SystemOutput("x", {"t": ["A b c d e."]}), SystemOutput("y", {"t": ["a b x d e ."]})]

    evaluation = evaluate(systems, [test_set], bleu="multi-bleu")

    brevity, precisions = np.exp(1 - 6 / 5), np.array([4 / 5, 3 / 4, 2 / 3, 1 / 2])
    assert analysis.bleu_by_order(evaluation, evaluation["x"], "t") == pytest.approx(
        100 * brevity * precisions.cumprod() ** (1 / np.arange(1, 5))
    )
    assert evaluation["y"].average["bleu"].value == 0


def test_bleu_by_length_scores_each_bucket_as_a_test_set_of_its_own():
    bounds = {"11-20": (11, 20), "21-30": (21, 30), "31-40": (31, 40), "41-50": (41, 50)}
    buckets = {
        label: [i for i, source in enumerate(DEV.sources) if low <= len(source) <= high]
        for label, (low, high) in (bounds | {">50": (51, 99)}).items()
    }

    scores = analysis.scores_by_length(evaluate(SYSTEMS, [DEV]), DEV)["c"]

    assert scores == pytest.approx({key: peer(SYSTEMS[2], DEV, buckets[key]) for key in buckets})


@pytest.mark.parametrize(
    ("source", "unit"),
    [("我喜欢学习中文。", "source characters"), ("我 喜欢 学习 中文 。", "source words")],
)
def test_length_counts_words_only_where_the_source_marks_them(source, unit):
    assert analysis.length_buckets(TestSet("t", [["a"]], [source])).unit == unit


def test_agreement_and_leads_find_the_lines_that_differ():
    right = ["one", "two", "three", "four"]
    systems = [
        SystemOutput("x", {"t": right}),
        SystemOutput("y", {"t": ["one ", "twin", "zzz", "four"]}),
    ]
    evaluation = evaluate(systems, [TestSet("t", [right])])
    x, y = evaluation.results

    assert analysis.agreement(evaluation).tolist() == [[1, 0.5], [0.5, 1]]
    assert [lead.line for lead in analysis.largest_leads(evaluation, x, y, 9)] == [2, 1]
    assert analysis.largest_leads(evaluation, y, x, 9) == []


@pytest.mark.parametrize(
    ("systems", "settings", "cause"),
    [
        ([], {}, "no system"),
        (SYSTEMS[:1] * 2, {}, "More than one system is named a"),
        ([SystemOutput("x", {})], {}, "x has no hypotheses for dev"),
        ([SystemOutput("x", {"dev": ["a"]})], {}, "of x for dev have 1 lines .* have 41"),
        (SYSTEMS, {"baseline": ["d"]}, "No system is named d; the names are a, b, c"),
        (SYSTEMS, {"bleu": "lower"}, "'lower' is none of"),
        (SYSTEMS, {"tokenize": "spm"}, "'spm' is none of"),
    ],
)
def test_a_mistake_is_named(systems, settings, cause):
    with pytest.raises(UserError, match=cause):
        evaluate(systems, [DEV], **settings)


def test_references_nested_by_line_are_refused():
    with pytest.raises(UserError, match="not one for each line"):
        TestSet("t", list(zip(*DEV.references, strict=True)), DEV.sources)


def test_lines_with_no_reference_are_left_out_and_counted_beside_the_signature():
    first, lines = TEST.references[0], SYSTEMS[0].hypotheses["test"]
    gapped = TestSet("t", [[*first[:10], *[" "] * 15]])

    whole, cut = (
        evaluate([SystemOutput("a", {"t": lines[:count]})], [test_set], significance=True, ter=True)
        for count, test_set in [(25, gapped), (10, TestSet("t", [first[:10]]))]
    )

    assert whole["a"].average == cut["a"].average
    assert "Of 25 lines in t: 15 with no reference, not scored." in scores_table(whole).notes


def test_a_blank_among_several_references_does_not_flatter_short_output():
    first = TEST.references[0]
    short = [SystemOutput("a", {"t": [" ".join(line.split()[:4]) for line in first]})]

    alone, gapped = (
        evaluate(short, [TestSet("t", references)], ter=True)
        for references in ([first], [[first[0], *[""] * 24], first])
    )

    assert gapped["a"].average == alone["a"].average
    assert "nrefs:var" in gapped.signatures["t"]["bleu"]
    assert any("24 blank in some references" in note for note in scores_table(gapped).notes)


def test_the_winner_is_tested_against_the_best_of_another_group():
    twin = replace(SYSTEMS[2], name="twin", group="new")
    systems = [*SYSTEMS[:2], replace(twin, name="c"), twin]
    second = max("ab", key=lambda name: peer(SYSTEMS["ab".index(name)], TEST))
    named = [(s.name, s.hypotheses["test"]) for s in (SYSTEMS["ab".index(second)], SYSTEMS[2])]
    _, columns = PairedTest(named, {"bleu": sacrebleu.BLEU()}, TEST.references, test_type="bs")()

    lead = evaluate(systems, [TEST], significance=True).lead

    theirs, ours = columns["BLEU"]
    assert lead == ("c", second, pytest.approx(ours.score - theirs.score), ours.p_value)
