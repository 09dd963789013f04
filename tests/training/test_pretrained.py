"""Fine-tuning, trimming and fusing the tiny pretrained models."""

from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest

import jaxmt
from jaxmt.config.settings import FusionConfig, TrainConfig
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Pairs
from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.store.checkpoints import load_model
from jaxmt.store.model import Model
from jaxmt.text.vocabulary import UNK
from jaxmt.training.fusing import fuse
from jaxmt.training.trainer import Trainer
from jaxmt.training.trimming import trimmed
from tests import tiny
from tests.store.huggingface.test_parity import FOLDER, fixture


def pairs_of(model, sources, targets):
    source, target = map(encode_lines, (*model.sources, model.target), (sources, targets))
    return Pairs((source,), target, np.arange(len(sources)))


def test_fine_tuning_keeps_one_table_and_the_start_vector():
    model, text = fixture("marian")
    config = TrainConfig(buckets=1, dropout=0, precision="float32", learning_rate=0.01)
    trainer = Trainer(model, pairs_of(model, text["source"], text["target"]), config)

    first, last = trainer.advance(1)["loss"], trainer.advance(5)["loss"]

    tokens = sum(len(each) + 1 for each in text["target_tokens"])
    assert first == pytest.approx(-sum(text["score"]) / tokens, abs=1e-4)  # transformers' loss
    assert last < first
    params = trainer.checkpoint().model.params
    assert "embedding" not in params["decoder"]
    assert np.array_equal(params["start_vector"], model.params["start_vector"])
    assert model.params["start_vector"].any()


def test_a_trimmed_model_keeps_its_logits_and_still_spells_what_the_corpus_lacked(tmp_path):
    model, _ = fixture("mbart")
    sources, targets = ["我喝茶"], ["I drink tea"]

    trimmed(model, pairs_of(model, sources, targets)).save(tmp_path / "model")

    small = Model.load(tmp_path / "model")
    assert len(small.target.vocabulary) < len(model.target.vocabulary) - 50

    def logits(each):
        pairs, network = (
            pairs_of(each, sources, targets),
            each.network().bind({"params": jax.device_put(each.params)}),
        )
        source, target = (side.pad(np.arange(1), 1, 8) for side in (*pairs.sources, pairs.target))
        values = jax.jit(
            lambda: network.logits(network.decode((source,), target).features).values()
        )()
        return values[..., each.target.vocabulary.ids(small.target.entries)]

    np.testing.assert_allclose(logits(small), logits(model), atol=1e-5)
    assert small.decode.prefix == (small.architecture.forced_token,)
    [ids] = small.target.encode(["you study"])
    assert "▁study" not in small.target.vocabulary
    assert UNK not in ids
    assert small.target.decode(ids) == "you study"
    with pytest.raises(UserError, match="needs a pretrained model"):
        trimmed(tiny.model(), tiny.pairs(3))


@pytest.mark.slow
def test_a_model_with_a_forced_tag_fuses_with_an_lstm_on_its_vocabulary():
    pretrained, text = fixture("nllb")
    source = tiny.model(words=tuple("我你茶")).sources[0]
    source = replace(source, units="characters")
    lstm = Model(tiny.LSTM, (source,), pretrained.target, pretrained.decode).initialized(0)
    members, sides = [pretrained, lstm], (text["source"], text["target"])
    pairs = pairs_of(pretrained, *sides)
    pairs = replace(pairs, sources=(*pairs.sources, encode_lines(source, sides[0])))

    fused = fuse(members, FusionConfig("N-N", "garmash"), pairs)  # which starts as their ensemble

    got, expected = (Translator(each, raw=True).nbest(sides[0], 1) for each in ([fused], members))
    assert [best.text for [best] in got] == [best.text for [best] in expected]
    assert [b.score for [b] in got] == pytest.approx([b.score for [b] in expected], abs=1e-4)


@pytest.mark.slow
def test_runs_fine_tune_on_a_tmx_file_and_fuse_with_a_member_on_the_same_vocabulary(tmp_path):
    _, text = fixture("mbart")
    units = "".join(
        f'<tu><tuv xml:lang="zh"><seg>{source}，{other}</seg></tuv>'
        f'<tuv xml:lang="en"><seg>{target} , {rest}</seg></tuv></tu>'
        for (source, target), (other, rest) in product(
            zip(text["source"], text["target"], strict=True), repeat=2
        )
    )
    (tmp_path / "memory.tmx").write_text(f"<tmx><body>{units}</body></tmx>", encoding="utf-8")

    def run(config, settings):
        return jaxmt.run(config, data=tmp_path / "memory.tmx", workdir=tmp_path, settings=settings)

    origin = f"{FOLDER}/mbart:zh-en"
    tuned = run("pretrained:smoke", {"train.init_from": origin, "trim_vocabulary": True})
    assert load_model(f"{tuned}:last").target.trimmed
    member = run("baseline:smoke", {"target_from": tuned})
    fused = run("nn_concat:smoke", {"fusion.models": [tuned, member]})

    model = load_model(f"{fused}:last")
    assert [each.kind for each in model.architecture.members] == ["transformer", "lstm"]
    assert model.provenance["license"] == "not stated"
