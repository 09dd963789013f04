import re
from dataclasses import replace

import pytest

import jaxmt
from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.terms.names import NameSpeller
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import EOS, UNK
from jaxmt.translit.training import train_transliterator
from tests import tiny

GLOSSARY = {"苏州": "Suzhou", "苏州大学": "Soochow University", "雅虎！日本": "Yahoo! Japan"}


@pytest.fixture(scope="module")
def names():
    return train_transliterator([("史密斯", "Smith"), ("约翰", "John")], "zh", "en")


def test_terms_and_names_that_training_never_saw_come_out_once(smoke_run, names):
    translator = jaxmt.load(smoke_run, glossary=GLOSSARY | {"李娜": "Na Li"}, names=names)
    expected = {
        "我们喜欢苏州大学。": "Soochow University",
        "我们喜欢<b>蘇州</b>。": "<b>Suzhou</b>",
        "我们喜欢雅虎！日本。": "Yahoo! Japan",
        "苏州大学苏州": "Soochow University Suzhou",
        "我们喜欢王伟。": "Wang Wei",
        "我们喜欢李娜。": "Na Li",
        "我们喜欢约翰·史密斯。": "John Smith",
    }
    texts = translator.translate([*expected, "苏州，" * 20])
    assert [*map(str.count, texts, [*expected.values(), "Suzhou"])] == [1] * 7 + [20]
    assert translator.translate(["苏州"], glossary={"苏州": "Soochow"}) == ["Soochow"]


def test_tags_change_no_word_of_a_translation(smoke_run):
    [text] = jaxmt.load(smoke_run).translate(["<p>我买<b>书</b>。</p><p>你洗车吗？</p>"])
    assert re.sub("</?b>", "", text) == "<p>I buy books.</p> <p>Do you wash cars?</p>"
    assert re.search("<b>[^<]+</b>", text)


@pytest.mark.parametrize(("attempt", "spelt"), [("Mr. Smithe.", []), ("History.", ["Smith"])])
def test_a_name_that_the_translator_knows_is_left_to_it(names, attempt, spelt):
    speller = NameSpeller(names, Pipeline("zh", "characters", True, chinese=True))
    [terms] = speller.find(["我认识史密斯。"], lambda asked: [attempt] * len(asked))
    assert [term.translation for term in terms] == spelt


@pytest.fixture(scope="module")
def at_a_loss():
    """A model like an imported one, which knows no word of what it writes."""
    model = tiny.model()
    model.params["output"]["bias"][[EOS, UNK]] = -50, 50
    source = replace(model.sources[0], chinese=True)
    return replace(model, sources=(source,), decode=replace(model.decode, print_unknown=True))


def test_an_unknown_word_becomes_the_source_word_most_attended_to(at_a_loss):
    line = "a 甲 c d"
    [printed] = Translator([at_a_loss]).search([line], attention=True)
    assert printed.candidates[0].text.split() == ["<unk>"] * 7
    attended = printed.traces[0].attention[:-1, :-1].argmax(1)
    [replaced] = Translator([at_a_loss], replace_unknown=True).translate([line])
    assert replaced.split() == [line.split()[at] for at in attended]


def test_the_glossary_comes_before_the_transliterator_and_that_before_a_copy(at_a_loss, names):
    translator = Translator([at_a_loss], glossary={"约翰": "Jack"}, names=names)
    texts = translator.translate(["约翰", "史密斯", "王伟", "桌子"], max_len_b=0)
    assert texts == ["Jack", "Smith", "Wang Wei", "桌子"]


def test_aids_that_a_model_cannot_use_are_refused(names):
    model = tiny.model()
    with pytest.raises(UserError, match="the translator runs the other way"):
        Translator([model], names=names)
    spelling = replace(model, target=replace(model.target, units="characters"))
    with pytest.raises(UserError, match="need text handling"):
        Translator([spelling], glossary=GLOSSARY)
