import json
import pickle
import shutil
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub
import jax
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from jaxmt.errors import UserError
from jaxmt.inference.decoder import Decoder
from jaxmt.inference.translator import Translator
from jaxmt.search.candidates import Candidate
from jaxmt.store.checkpoints import load_model
from jaxmt.store.huggingface import hub, loading
from jaxmt.text.pretrained import control
from jaxmt.text.vocabulary import EOS, UNK

FOLDER = Path(__file__).parent


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "cache_folder", lambda: tmp_path / "cache")


def copy(family, tmp_path):
    return Path(shutil.copytree(FOLDER / family, tmp_path / family))


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def test_a_model_is_fetched_and_converted_once_and_its_licence_shown(tmp_path, monkeypatch, capsys):
    remote, local, asked = copy("marian", tmp_path), tmp_path / "snapshot", []
    (remote / "README.md").write_text("---\ntags:\n- translation\nlicense: cc-by-4.0\n---\n")
    (remote / "tf_model.h5").write_text("not needed")
    local.mkdir()

    def snapshot(name, revision, allow_patterns):
        asked.append((name, revision))
        for path in remote.iterdir():
            if any(fnmatch(path.name, pattern) for pattern in allow_patterns):
                shutil.copy(path, local)
        return local

    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: remote / "config.json")
    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    first = load_model("hf:some/model@v2")
    assert "licence: cc-by-4.0" in capsys.readouterr().err
    assert set(asked) == {("some/model", "v2")}
    assert not (local / "tf_model.h5").exists()

    shutil.rmtree(remote)
    assert load_model("hf:some/model@v2:zh-en").digest == first.digest
    assert capsys.readouterr().err == ""


def test_a_changed_folder_or_a_damaged_conversion_is_converted_again(tmp_path):
    folder = copy("marian", tmp_path)
    first = load_model(folder)
    [kept] = (tmp_path / "cache").glob("pretrained/*/model.json")
    kept.write_text("{")
    assert load_model(folder).digest == first.digest
    assert json.loads(kept.read_bytes())["digest"]

    edit(folder / "generation_config.json", num_beams=17)
    assert load_model(folder).decode.beam == 17


@pytest.mark.parametrize(
    ("name", "message"), [("some/model", "cannot be reached"), ("not a name", "no such model")]
)
def test_a_model_that_cannot_be_had_gives_one_sentence(name, message, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=f"^Cannot download hf:{name}: [^.]*{message}[^.]*.$"):
        load_model(f"hf:{name}")


@pytest.mark.parametrize(
    ("family", "spoil", "message"),
    [
        ("marian", lambda f: edit(f / "config.json", model_type="t5"), "type 't5'; jaxmt runs"),
        ("marian", lambda f: edit(f / "config.json", decoder_layers=1), "it has decoder.layers.1"),
        ("marian", lambda f: edit(f / "config.json", decoder_ffn_dim=7), "differ in width"),
        ("marian", lambda f: edit(f / "config.json", activation_function="mish"), "'mish'"),
        ("marian", lambda f: (f / "config.json").write_text("{"), "config.json is damaged"),
        ("marian", lambda f: (f / "pytorch_model.bin").unlink(), "has no weights"),
        ("marian", lambda f: (f / "target.spm").unlink(), "Cannot read .*target.spm"),
        ("marian", lambda f: (f / "source.spm").write_text("x"), "tokeniser .* is damaged"),
        ("marian", lambda f: (f / "pytorch_model.bin").write_bytes(pickle.dumps(print)), "refused"),
        ("mbart", lambda f: (f / "model.safetensors").write_text("version 1"), "not fully"),
        ("nllb", lambda f: next(f.glob("model-0*")).unlink(), "is missing"),
        ("nllb", lambda f: edit(f / "tokenizer_config.json", legacy_behaviour=True), "follows"),
    ],
)
def test_a_broken_or_unknown_model_is_refused_with_its_cause(family, spoil, message, tmp_path):
    spoil(folder := copy(family, tmp_path))
    with pytest.raises(UserError, match=message):
        load_model(f"{folder}:zh-en")


def test_weights_in_bfloat16_and_search_settings_in_the_config_are_read(tmp_path, capsys):
    folder = copy("mbart", tmp_path)
    weights = load_file(folder / "model.safetensors")
    halved = {name: array.astype(ml_dtypes.bfloat16) for name, array in weights.items()}
    save_file(halved, folder / "model.safetensors")
    generation = json.loads((folder / "generation_config.json").read_bytes())
    edit(folder / "config.json", **generation, repetition_penalty=1.2)
    (folder / "generation_config.json").unlink()

    got, exact = (load_model(f"{each}:zh-en") for each in (folder, FOLDER / "mbart"))

    assert got.decode == exact.decode
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=2**-8), got.params, exact.params
    )
    assert "ignores these search settings" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spec", "tags", "languages"),
    [
        ("nllb:en-zh", ("eng_Latn", "zho_Hans"), ("en", "zh")),
        ("nllb:zh_Hant-deu_Latn", ("zho_Hant", "deu_Latn"), ("zh", "deu")),
        ("m2m100:de-zh", ("__de__", "__zh__"), ("de", "zh")),
        ("mbart:ja-zh", ("ja_XX", "zh_CN"), ("ja", "zh")),
    ],
)
def test_a_suffix_chooses_each_familys_own_tags(spec, tags, languages):
    model = load_model(f"{FOLDER}/{spec}")
    [source], forced = model.sources, model.architecture.forced_token
    first = source.encode(["tea"])[0][0]
    assert model.target.vocabulary.tokens([first, forced]) == [*map(control, tags)]
    assert (source.language, model.target.language) == languages
    assert model.target.chinese == (languages[1] == "zh")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nllb", "so name two, as in .*nllb:zh-en"),
        ("nllb:zh-xx", "no language 'xx'"),
        ("marian:en-zh", "translates zho-eng, not en-zh"),
    ],
)
def test_languages_that_are_missing_or_wrong_are_refused(spec, message):
    with pytest.raises(UserError, match=message):
        load_model(f"{FOLDER}/{spec}")


def test_a_marian_model_into_chinese_gets_its_tag_unless_the_line_has_one(tmp_path):
    folder = copy("marian", tmp_path)
    ids = json.loads((folder / "vocab.json").read_bytes())
    simplified, traditional = ids.pop("▁tea"), ids.pop("▁drink")
    ids |= {">>cmn_Hans<<": simplified, ">>cmn_Hant<<": traditional}
    (folder / "vocab.json").write_text(json.dumps(ids))
    edit(folder / "tokenizer_config.json", source_lang="eng", target_lang="zho")

    def first_token(suffix, line):
        [source] = load_model(f"{folder}{suffix}").sources
        return source.vocabulary.tokens(source.encode([line])[0])[0]

    assert first_token("", "中文") == control(">>cmn_Hans<<")
    assert first_token(":en-zh_Hant", "中文") == control(">>cmn_Hant<<")
    assert first_token("", ">>cmn_Hant<< 中文") == control(">>cmn_Hant<<")
    edit(folder / "tokenizer_config.json", source_lang="eng", target_lang="mul")
    with pytest.raises(UserError, match="name two"):
        load_model(folder)
    edit(folder / "tokenizer_config.json", source_lang="zho", target_lang="eng")  # needs no tag
    assert first_token("", "中文") == "▁中文"


@pytest.mark.parametrize("family", ["marian", "m2m100", "nllb", "mbart"])
def test_an_unknown_character_keeps_its_text_and_a_spelt_special_is_no_special(family):
    [source] = load_model(f"{FOLDER / family}:zh-en").sources
    [ids, spelt], tokens = source.encode(["我喜欢龘茶", "我</s>茶"]), source.tokens("我喜欢龘茶")
    assert [token for token, each in zip(tokens, ids, strict=True) if each == UNK] == ["龘"]
    assert EOS not in spelt


def test_chinese_output_gets_back_the_marks_that_its_tokeniser_folds(monkeypatch):
    model = load_model(f"{FOLDER}/mbart:en-zh")
    # As in the published vocabularies, there is no full-width comma.
    entries = tuple(entry.replace("，", "§") for entry in model.target.entries)
    model = replace(model, target=replace(model.target, entries=entries))
    found = [[Candidate(model.target.encode(["我喝茶,我喝茶"])[0], -1.0, False)]]
    monkeypatch.setattr(Decoder, "search", lambda *arguments: found)

    assert Translator([model], raw=True).translate(["tea"]) == ["我喝茶,我喝茶"]
    assert Translator([model]).translate(["tea"]) == ["我喝茶，我喝茶"]
