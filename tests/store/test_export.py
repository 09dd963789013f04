import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import ctranslate2
import numpy as np
import pytest

import jaxmt
from jaxmt.config.architecture import TransformerConfig
from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.store.checkpoints import load_model
from jaxmt.store.export import export_model
from jaxmt.store.exported import ExportedModel
from tests import tiny

PRETRAINED = Path(__file__).with_name("huggingface")
SOURCES, TARGETS = (tiny.lines(tiny.sentences(6, seed)) for seed in (0, 1))
WIDE = replace(tiny.TRANSFORMER, dim=32, feedforward_dim=16)


def exported(model, folder, quantization="float32"):
    export_model(model, folder / "export", "model", quantization)
    return Translator([ExportedModel.load(folder / "export")], raw=True)


def assert_computes_alike(model, folder, sources, targets):
    ours, theirs = Translator([model], raw=True, precision="float32"), exported(model, folder)
    assert theirs.score(sources, targets) == pytest.approx(ours.score(sources, targets), abs=2e-3)
    return ours, theirs


def assert_attends_alike(ours, theirs, sources, targets):
    for got, expected in zip(*(t.trace(sources, targets) for t in (theirs, ours)), strict=True):
        np.testing.assert_allclose(got.attention, expected.attention, atol=1e-4)


@pytest.mark.parametrize(
    "changes, backwards", [({}, False), ({"norm": "post", "tied": True}, True)]
)
def test_an_export_in_float32_scores_attends_and_searches_as_its_model(
    tmp_path, changes, backwards
):
    model = replace(tiny.model(replace(tiny.TRANSFORMER, **changes)), right_to_left=backwards)
    ours, theirs = assert_computes_alike(model, tmp_path, SOURCES, TARGETS)
    assert_attends_alike(ours, theirs, SOURCES, TARGETS)
    assert theirs.translate(SOURCES, beam=1) == ours.translate(SOURCES, beam=1)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["marian", "m2m100", "nllb", "mbart", "bart"])
def test_each_pretrained_family_is_expressed(tmp_path, family):
    model = load_model(f"{PRETRAINED / family}:zh-en")
    sources, targets = ["我喜欢猫。", "你好"], ["I like cats.", "Hello"]
    ours, theirs = assert_computes_alike(model, tmp_path, sources, targets)
    greedy = {"beam": 1, "max_len_b": 6}
    assert theirs.translate(sources, **greedy) == ours.translate(sources, **greedy)


@pytest.mark.parametrize("beam", [1, 3])
def test_each_line_keeps_its_own_cap_whatever_shares_its_batch(tmp_path, beam):
    translator, settings = exported(tiny.model(WIDE), tmp_path), {"beam": beam, "min_length": 9}
    together = translator.search(SOURCES, **settings)
    for line, found in zip(SOURCES, together, strict=True):
        assert len(found.candidates[0].text.split()) == len(line.split()) + 3
        assert found.faults == ("capped",)
        assert [found.candidates[0].text] == translator.translate([line], **settings)


def test_words_that_spell_specials_stay_words_and_an_empty_source_is_scored(tmp_path):
    model = tiny.model(tiny.TRANSFORMER, words=("</s>", "<unk>", *tiny.WORDS[2:]))
    pairs = ["</s> c", "", "c"], ["<unk> </s> zzz", "c", ""]
    assert_attends_alike(*assert_computes_alike(model, tmp_path, *pairs), *pairs)


@pytest.mark.slow
def test_the_folder_serves_ctranslate2_and_our_commands_without_jax(tmp_path):
    model = tiny.model(WIDE)
    before = model.params["decoder"]["layers_0"]["expand"]["kernel"].copy()
    ours = exported(model, tmp_path, "int8").translate(["a b c"], beam=1, max_len_b=2)
    assert np.array_equal(before, model.params["decoder"]["layers_0"]["expand"]["kernel"])

    bare = ctranslate2.Translator(str(tmp_path / "export"))
    options = {"beam_size": 1, "max_decoding_length": 5, "suppress_sequences": [["<s>"], ["<pad>"]]}
    [found] = bare.translate_batch([["a", "b", "c"]], disable_unk=True, **options)
    assert [" ".join(found.hypotheses[0])] == ours
    assert bare.compute_type.startswith("int8")

    (tmp_path / "in.txt").write_text("a b c\n")
    script = """
import sys
sys.modules["jax"] = None
import jaxmt.cli.app as cli
cli.app("translate export -i in.txt --beam 1 --max-len-b 2".split(), standalone_mode=False)
cli.app("evaluate --model export --source in.txt --ref in.txt".split(), standalone_mode=False)
cli.app("score export --source in.txt --target in.txt".split(), standalone_mode=False)
import jaxmt.serve.server
jaxmt.create_app("export").state.warm_up()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[:1] == ours


@dataclass(frozen=True)
class Gated(TransformerConfig):
    gated: bool = False


@pytest.mark.parametrize(
    "architecture, message",
    [
        (tiny.LSTM, "only Transformers.*distill.teacher=mine"),
        (Gated(gated=True), "cannot express gated=True.*distill"),
        (TransformerConfig(positions="relative"), "cannot express positions=relative"),
    ],
)
def test_what_ctranslate2_cannot_express_is_refused(tmp_path, architecture, message):
    with pytest.raises(UserError, match=message):
        export_model(replace(tiny.model(), architecture=architecture), tmp_path / "out", "mine")
    assert not (tmp_path / "out").exists()


def test_what_an_export_cannot_do_is_refused_and_damage_is_found(tmp_path):
    translator, folder = exported(tiny.model(WIDE), tmp_path), tmp_path / "export"
    with pytest.raises(UserError, match="cannot sample"):
        translator.translate(["a"], temperature=1)
    with pytest.raises(UserError, match="runs alone"):
        jaxmt.load(folder, folder)
    with pytest.raises(UserError, match="is an export already"):
        jaxmt.export(folder, tmp_path / "again")
    (folder / "model.bin").write_bytes(b"")
    with pytest.raises(UserError, match=r"damaged: model\.bin"):
        jaxmt.load(folder)
