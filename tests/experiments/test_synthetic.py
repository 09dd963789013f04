"""Several corpora, and the pairs that a model makes."""

from collections import Counter

import pytest

from jaxmt.config.loading import as_assignments, load_config
from jaxmt.config.settings import DataConfig, TextConfig
from jaxmt.data.generated import generate_pairs
from jaxmt.errors import UserError
from jaxmt.experiments import back_translation, synthetic
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.stages import Stages
from jaxmt.experiments.training_stages import TrainingStages
from jaxmt.inference.translator import Translator
from jaxmt.text.vocabulary import BOS
from tests import stand_in

CHARACTERS = TextConfig("characters")


def table(path, pairs):
    path.write_text("".join(f"{zh}\t{en}\n" for zh, en in pairs), "utf-8")
    return str(path)


def epoch(corpus):
    """How often an epoch draws each pair, with whether it is tagged."""
    source, target = (corpus.pipeline(CHARACTERS, is_source=side) for side in (True, False))
    pairs = corpus.pairs((source,), target)
    rows = ((pairs.sources[0][row], pairs.target[row]) for row in pairs.usable)
    return Counter(
        (read[0] == BOS, source.decode(read[read[0] == BOS :]), target.decode(written))
        for read, written in rows
    )


@pytest.fixture
def folder(tmp_path):
    table(tmp_path / "train.tsv", [("猫。", "cats."), ("他走了。", "he left.")])
    table(tmp_path / "dev.tsv", [("你好。", "Hello.")])
    table(tmp_path / "test.tsv", [("再见。", "Goodbye!")])
    return tmp_path


def test_further_corpora_are_drawn_by_weight_and_never_hold_dev_or_test(folder, capsys):
    (folder / "more, of it").mkdir()
    pairs = [("狗。", "dogs."), ("再見", "Bye."), ("喂。", "hello")]
    table(folder / "more, of it/train.tsv", pairs)
    extra = [folder / "more, of it", table(folder / "news.tsv", [("书。", "books.")])]
    given = {"data.corpus": folder, "data.extra": extra, "data.weights": [1.5, 0.5, 1]}
    _, config = load_config("baseline", as_assignments(given | {"data.placeholders": False}))

    corpus = PreparedCorpus(config.data, Stages(folder / "runs"))

    assert {pair[2]: count for pair, count in epoch(corpus).items()} == {
        "cats.": 3,
        "he left.": 3,
        "dogs.": 1,
        "books.": 2,
    }
    assert [each.name for each in corpus.test_sets] == ["test"]
    assert capsys.readouterr().err.count("dropped 2 pairs with a side in dev or test") == 1


def test_other_weights_train_anew_from_the_same_encoded_text(folder):
    stages, extra = Stages(folder / "runs"), (table(folder / "mono.tsv", [("书。", "books.")]),)
    corpora = [
        PreparedCorpus(DataConfig(str(folder), extra=extra, weights=weights), stages)
        for weights in [(), (2, 2), (1, 2)]
    ]
    assert epoch(corpora[0]) == epoch(corpora[1]) != epoch(corpora[2])
    assert corpora[0].key == corpora[1].key != corpora[2].key
    assert len(stages.built) == 3  # two vocabularies, and the ids


def test_the_reverse_model_never_sees_the_lines_held_out_of_one_file(tmp_path):
    config = DataConfig(table(tmp_path / "all.tsv", generate_pairs(300)))
    corpus = PreparedCorpus(config, Stages(tmp_path))
    reverse = corpus.reversed()
    assert [pair[::-1] for pair in reverse.sets[0].pairs()] == [*corpus.sets[0].pairs()]
    assert reverse.dev == (corpus.dev.references[0], [corpus.dev.sources])


@pytest.mark.parametrize("tagged", [True, False])
def test_back_translation_adds_synthetic_sources_to_training_alone(folder, monkeypatch, tagged):
    stand_in.install(monkeypatch, "en")
    monkeypatch.setattr(back_translation, "open_model", stand_in.model)
    (folder / "mono.en").write_text("I like dogs.\r\n\r\ngoodbye\r\nshe came.")
    given = {"text": [folder / "mono.en"], "model": "en", "weight": 2, "tagged": tagged}
    given = {f"back_translation.{key}": value for key, value in given.items()}
    _, config = load_config("baseline", as_assignments(given))
    stages = Stages(folder / "runs")
    real = PreparedCorpus(DataConfig(str(folder), placeholders=False), stages)

    mixed = real.adding(
        back_translation.back_translated(TrainingStages(config, real, stages), real)
    )

    assert epoch(mixed) - epoch(real) == {
        (tagged, "我喜欢狗。", "I like dogs."): 2,
        (tagged, "她来了。", "she came."): 2,
    }
    assert (mixed.dev, mixed.test_sets) == (real.dev, real.test_sets)
    monkeypatch.setattr(back_translation, "open_model", lambda spec: stand_in.model("zh"))
    with pytest.raises(UserError, match="does not translate en into zh"):
        back_translation.back_translated(TrainingStages(config, real, stages), real)


def test_translating_resumes_and_redoes_only_a_damaged_part(tmp_path, monkeypatch):
    stand_in.install(monkeypatch)
    monkeypatch.setattr(synthetic, "_PART_LINES", 2)
    lines, searched, search = ["猫", "狗", "我", "他", "她"], [], Translator.search

    def interrupted(translator, part, **settings):
        searched.append(part[0])
        if searched == ["猫", "我", "她"]:
            raise KeyboardInterrupt
        return search(translator, part, **settings)

    def translate():
        translator = Translator([stand_in.model()])
        return dict(synthetic.translated("", lambda: lines, translator, Stages(tmp_path)).pairs())

    monkeypatch.setattr(Translator, "search", interrupted)
    with pytest.raises(KeyboardInterrupt):
        translate()
    expected = {line: stand_in.CHINESE[line] for line in lines}
    assert translate() == translate() == expected
    first = min(tmp_path.glob("stages/translate-*/0*.json"))
    first.write_bytes(first.read_bytes().replace(b"cats", b"rats"))
    assert translate() == expected
    assert searched == ["猫", "我", "她", "她", "猫"]


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["data.weights=1,2"], "one number for each corpus"),
        (["data.weights=0"], "greater than 0"),
        (["train.epochs+=1"], "is no list"),
        (["back_translation.text=a", "train.init_from=b"], "needs back_translation.model"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(assignments, message):
    with pytest.raises(UserError, match=message):
        load_config("baseline", assignments)
