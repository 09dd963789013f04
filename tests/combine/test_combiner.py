import math
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt import combine_outputs
from jaxmt.combine import combiner as combiner_module
from jaxmt.combine.align import ALIGNERS
from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import MAX_TOKENS, one_best
from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.system import CombinedSystem
from jaxmt.combine.tuning import tune
from jaxmt.combine.wrappers import unwrapped
from jaxmt.errors import UserError
from jaxmt.nbest import Hypothesis
from tests.combine.noisy import ENGLISH, corrupt, sentences

every_aligner = pytest.mark.parametrize("aligner", ALIGNERS)
every_method = pytest.mark.parametrize(
    "options", [{"method": "mbr"}, *({"aligner": a} for a in ALIGNERS)]
)


def combine(*systems, **options):
    outputs = {f"system{i}": one_best(lines) for i, lines in enumerate(systems)}
    return Combiner.untuned(list(outputs), **options).combine(outputs)


@every_aligner
@pytest.mark.parametrize(
    ("truth", "mistakes"),
    [
        (
            'Then the old man said, "We will go home today."',
            [("old", "aged"), ("will", "shall"), (" today", " now")],
        ),
        (
            "我们明天上午去苏州大学参观，好吗？",
            [("明天", "今天"), ("苏州", "宿州"), ("好吗", "行吗")],
        ),
    ],
)
def test_a_network_finds_the_answer_that_no_system_gave(aligner, truth, mistakes):
    assert combine(*([truth.replace(*each)] for each in mistakes), aligner=aligner) == [truth]


def test_selection_takes_the_candidate_nearest_the_rest():
    systems = ["a b c d e x"], ["a b c d e f"], ["y b c d e f"]
    assert combine(*systems, method="mbr") == ["a b c d e f"]


@every_method
@given(lines=st.lists(st.text(max_size=30), max_size=4), copies=st.integers(1, 3))
def test_identical_inputs_come_back_unchanged(options, lines, copies):
    outputs = {str(i): one_best(lines) for i in range(copies)}
    combiner = replace(Combiner.untuned(list(outputs), **options), quotes=QuoteStyle("curly"))
    assert combiner.combine(outputs) == lines


@every_method
def test_neither_the_order_nor_the_names_of_the_systems_matter(options):
    systems = [corrupt(sentences(40, 0), 0.4, seed) for seed in range(4)]
    assert combine(*systems, **options) == combine(*reversed(systems), **options)


@every_method
@given(st.lists(st.text('ab ."(你好', max_size=12), min_size=2, max_size=4))
def test_an_answer_holds_only_what_some_system_wrote(options, texts):
    [answer] = combine(*([text] for text in texts), **options)
    assert set(answer) <= set("".join(texts)) | {" "}
    assert answer.count("(") in {text.count("(") for text in texts}
    assert answer.strip() or not all(text.strip() for text in texts)


@every_method
def test_a_blank_answer_abstains_unless_most_systems_give_it(options):
    assert combine(["", "", ""], ["a b", "", ""], ["a b", "", "x"], **options) == ["a b", "", ""]
    assert combine([""], ["It works."], **options) == ["It works."]


@every_aligner
def test_twenty_five_systems_recover_a_thousand_word_line(aligner):
    truth = [" ".join(random.Random(0).choices(ENGLISH, k=1000))]
    assert combine(*(corrupt(truth, 0.02, seed) for seed in range(25)), aligner=aligner) == truth


def test_blocks_of_lines_give_what_the_whole_does(monkeypatch):
    systems = [corrupt(sentences(20, 0), 0.3, seed) for seed in range(3)]
    whole = combine(*systems)
    monkeypatch.setattr(combiner_module, "BLOCK_LINES", 7)
    assert combine(*systems) == whole


def test_unequal_and_oversized_inputs_are_refused():
    with pytest.raises(UserError, match="system0 has 2 lines but system1 has 1"):
        combine(["a", "b"], ["a"])
    with pytest.raises(UserError, match="system1, line 1, has over 5,000 words"):
        combine(["a"], ["a " * (MAX_TOKENS + 1)])


@every_method
def test_a_combined_system_lets_a_shared_second_choice_win(options):
    class Fixed:
        def __init__(self, first):
            self.list = [Hypothesis(first, -0.6), Hypothesis("史密斯", -0.7)]

        def nbest(self, lines, n):
            return [self.list[:n] for _ in lines]

    members = {first: Fixed(first) for first in ("斯迈思", "施米特", "司麦士")}
    combiner = replace(Combiner.untuned(list(members), unit="character", **options), posterior=1.0)

    [answers] = CombinedSystem(members, combiner).nbest(["Smith"], 4)

    texts, scores = zip(*answers, strict=True)
    assert texts[0] == "史密斯"
    assert len(set(texts)) == 4
    assert list(scores) == sorted(scores, reverse=True)
    assert sum(map(math.exp, scores)) == pytest.approx(1)


@pytest.mark.parametrize("aligner", ["hmm", "cla"])
@pytest.mark.parametrize("tuned", [True, False])
def test_a_lines_answers_do_not_depend_on_its_batch(aligner, tuned, tmp_path):
    letters = {"words": [*"abcdefghijklmnop"], "space": ""}
    truth = sentences(150, 0, lengths=(4, 8), **letters)
    outputs = {name: one_best(corrupt(truth, 0.4, name, **letters)) for name in "abcd"}
    combiner = Combiner.untuned(list(outputs), aligner=aligner, unit="character")
    if tuned:
        replace(tune(outputs, [truth], "accuracy", aligner=aligner).combiner, single=None).save(
            tmp_path / "w"
        )
        combiner = Combiner.load(tmp_path / "w")

    together = combiner.nbest(outputs, 3)

    for at in range(40):
        [alone] = combiner.nbest({name: lists[at : at + 1] for name, lists in outputs.items()}, 3)
        assert dict(alone) == pytest.approx(dict(together[at]), abs=1e-4)


def test_without_a_dev_set_copies_share_a_vote_and_an_outlier_counts_for_little():
    truth = sentences(60, 0)
    lines = {name: corrupt(truth, 0.15, name) for name in "abc"}
    lines |= {"copy": lines["a"], "shifted": [*truth[1:], truth[0]]}

    weights = Combiner.unsupervised({n: one_best(each) for n, each in lines.items()}).system_weights

    assert weights["a"] + weights["copy"] == pytest.approx(weights["b"], rel=0.25)
    assert weights["shifted"] < weights["b"] / 10


@pytest.mark.parametrize("method", ["network", "mbr"])
@pytest.mark.parametrize(
    ("wrapper", "wrapped"),
    [
        ('Translation: "{}"', "a"),
        ('Translation: "{}"', "ab"),
        ("“{}”", "a"),
        ("Result: {}", "a"),
        ("Sure! Here is the translation: {}", "ab"),
        ("English: {}", "ab"),
        ("译文：{}", "a"),
        ("**Translation:** {} (Note: this is literal.)", "ab"),
    ],
)
def test_a_language_models_wrapper_is_shed(wrapper, wrapped, method):
    truth = sentences(12, 0)
    plain = {name: corrupt(truth, 0.1, name) for name in "abc"}
    outputs = plain | {name: [*map(wrapper.format, plain[name])] for name in wrapped}
    assert combine_outputs(outputs, method=method) == combine_outputs(plain, method=method)


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Mary: I am late.", "Mary: I'm late."),
        ("He said: we are late.", "He said that we are late."),
        ("The translation agency said: no.", "The translation agency said no."),
        ('"Go home."', "“Go home,” he said."),
        ('"Go," he said, "now."', "He told us to go now."),
        ("Warning: the disk is full.", "Caution, the disk is full."),
        ("At 10:30 we left.", "We left at half past ten."),
    ],
)
def test_what_another_system_also_says_is_no_wrapper(text, other):
    assert unwrapped(text, [other]) == text
