from itertools import product

import pytest

import jaxmt
from jaxmt.errors import UserError
from jaxmt.inference.postprocessing import Finished
from jaxmt.inference.translation import assemble
from jaxmt.inference.translator import Translator
from jaxmt.text.vocabulary import EOS, UNK
from tests import tiny


@pytest.fixture(scope="module")
def translator(smoke_run):
    return jaxmt.load(smoke_run / "model")


def test_blank_lines_keep_their_places(translator):
    first, *blanks, last = translator.translate(["我买书。", "", " ", "\u3000", "你洗车吗？"])
    assert (first, blanks, last) == ("I buy books.", [""] * 3, "Do you wash cars?")
    assert translator.translate([]) == []


def test_a_paragraph_and_traditional_script_translate_as_their_sentences_do(translator):
    assert translator.translate(["我買書。你洗車嗎？"]) == ["I buy books. Do you wash cars?"]


def test_a_very_long_line_without_punctuation_is_translated_to_its_end(translator):
    [found] = translator.search(["我买书" * 1700], attention=True)
    read = "".join(token for trace in found.traces for token in trace.source[:-1])
    assert read == "我买书" * 1700
    assert found.candidates[0].text.count(".") == len(found.traces)


@pytest.mark.parametrize("span", ["https://example.com/a?b=1", "010-12345678", "{name}", "%d"])
def test_a_protected_span_comes_through_once(translator, span):
    inside, alone, many = translator.translate([f"我们需要{span}。", span, f"我买{span}，" * 20])
    assert (inside.count(span), alone, many.count(span)) == (1, span, 20)


def test_the_length_cap_is_each_lines_own_and_reaching_it_is_reported(capsys):
    model = tiny.model()
    model.params["output"]["bias"][[EOS, UNK]] = -50, 50
    texts = Translator([model]).translate(["a", "", "a b c d"], max_len_a=1.5, max_len_b=2)
    assert [len(text.split()) for text in texts] == [3, 0, 8]
    assert "<unk>" not in "".join(texts)
    assert "length cap: line 1, 3." in capsys.readouterr().err


def test_the_loss_leaves_out_a_pair_that_is_too_long_to_score():
    translator = Translator([tiny.model()])
    expected = -translator.score(["a b"], ["c d"])[0] / 3
    assert translator.loss(["a b", "a " * 5000], ["c d", "a"]) == pytest.approx(expected)


def test_the_n_best_of_several_parts_are_the_best_sums():
    parts = [[([f"{p}{k}"], -((p + 2) ** k) / 7) for k in range(3)] for p in range(3)]
    choices = sorted(product(*parts), key=lambda choice: -sum(score for _, score in choice))
    expected = [str([words for words, _ in choice]) for choice in choices[:3]]
    found = assemble([*map(Finished, parts)], 3, str)
    assert [one.text for one in found.candidates] == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.translate("a b"), "list of lines"),
        (lambda t: t.translate(["a"], beam=0), "beam"),
        (lambda t: t.translate(["a"], bean=2), "did you mean 'beam'"),
        (lambda t: t.translate(["a"], batch_size=0), "batch size"),
        (lambda t: t.nbest(["a"], 3, beam=2), "nbest"),
        (lambda t: t.translate(["a", "a " * 5000]), "Line 2 is over the limit"),
        (lambda t: t.translate(["a", None]), "Line 2 is NoneType"),
        (lambda t: t.translate(["a\udc80"]), "Line 1 holds a lone surrogate"),
        (lambda t: t.translate([" " * 1_000_001]), "1,000,000 characters"),
        (lambda t: t.score(["a"], []), "1 sources but 0 targets"),
        (lambda t: Translator(t.models * 2, weights=[1]), "2 positive weights"),
        (lambda t: Translator([*t.models, tiny.model(words=tiny.WORDS[::-1])]), "jaxmt combine"),
    ],
)
def test_a_mistaken_call_is_refused_with_its_cause(call, message):
    with pytest.raises(UserError, match=message):
        call(Translator([tiny.model()]))
