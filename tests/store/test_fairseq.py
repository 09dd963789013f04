"""Imported models against fairseq's equations and output, and the reader against bad files."""

import pickle
import shutil
from argparse import Namespace
from collections import OrderedDict, defaultdict
from functools import partial
from typing import Optional

import numpy as np
import pytest

import jaxmt
from jaxmt.errors import UserError
from jaxmt.io.files import read_lines
from jaxmt.store.fairseq import import_fairseq
from jaxmt.store.torch_archive import read_torch_archive
from jaxmt.text.vocabulary import UNK
from tests import tiny
from tests.store import fairseq_reference as reference
from tests.store.fairseq_reference import Tensor, named, streamed, torch_pickle, zipped


@pytest.fixture(scope="module", params=["lstm", "transformer"])
def fixture(outside_data, request):
    return outside_data / f"peers/fairseq-{request.param}"


@pytest.fixture(scope="module")
def imported(fixture, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported") / "model"
    dictionaries = [
        "--source-dict",
        fixture / "dict.zh.txt",
        "--target-dict",
        fixture / "dict.en.txt",
    ]
    result = command("import-fairseq", fixture / "checkpoint.pt", *dictionaries, "-o", folder)
    assert result.returncode == 0, result.stderr
    return jaxmt.load(folder, precision="float32")


def table(path):
    return [line.split("\t") for line in read_lines(path)]


@pytest.mark.parametrize("batch_size", [1, 64])
def test_an_imported_model_gives_fairseqs_five_best(fixture, imported, batch_size):
    lists = imported.nbest(read_lines(fixture / "input.zh"), 5, batch_size=batch_size)
    expected = table(fixture / "expected-beam5.tsv")
    assert [one.text for nbest in lists for one in nbest] == [row[3] for row in expected]
    scores = [one.score for nbest in lists for one in nbest]
    np.testing.assert_allclose(scores, [float(row[2]) * np.log(2) for row in expected], atol=1e-4)


@pytest.mark.parametrize("batch_size", [1, 64])
def test_an_imported_model_gives_fairseqs_forced_scores(fixture, imported, batch_size):
    sides = (read_lines(fixture / name) for name in ("input.zh", "reference.en"))
    expected = [float(row[1]) for row in table(fixture / "expected-forced.tsv")]
    np.testing.assert_allclose(imported.score(*sides, batch_size), expected, atol=1e-3)


def test_the_reference_equations_give_fairseqs_forced_scores(fixture):
    content = read_torch_archive(fixture / "checkpoint.pt")
    sides = []
    for text, language in ("input", "zh"), ("reference", "en"):
        tokens = [line.split()[0] for line in read_lines(fixture / f"dict.{language}.txt")]
        ids = {token: index for index, token in enumerate(tokens, reference.SPECIALS)}
        lines = read_lines(fixture / f"{text}.{language}")
        sides.append([[ids.get(token, UNK) for token in line.split()] for line in lines])
    score = partial(reference.log_probability, content["model"], vars(content["cfg"]["model"]))
    expected = [float(row[1]) for row in table(fixture / "expected-forced.tsv")]
    np.testing.assert_allclose(list(map(score, *sides)), expected, atol=1e-3)


SIZES = tiny.SIZE, tiny.SIZE + 1


def transformer_options(pre_norm=False, **others):
    both = {"attention_heads": 2, "normalize_before": pre_norm}
    return {f"{side}_{key}": both[key] for side in ("encoder", "decoder") for key in both} | others


def saved(folder, weights, save=zipped, **settings):
    """The arguments of `import_fairseq`, for a checkpoint that holds these weights."""
    for name, words in ("source", tiny.WORDS), ("target", [*tiny.WORDS, "madeupword0000"]):
        (folder / name).write_text("".join(f"{word} 1\n" for word in words))
    content = {"model": OrderedDict((name, Tensor(x)) for name, x in weights.items()), **settings}
    return save(folder / "a.pt", *torch_pickle(content)), folder / "source", folder / "target"


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        (reference.lstm_weights(SIZES), {}),
        (reference.transformer_weights(SIZES, False), transformer_options(False)),
        (reference.transformer_weights(SIZES, True), transformer_options(True)),
    ],
    ids=["lstm", "post-norm", "pre-norm"],
)
def test_an_imported_model_scores_by_fairseqs_equations(tmp_path, weights, options):
    files = saved(tmp_path, weights, cfg={"model": Namespace(**options)})
    sources, targets = tiny.sentences(4), tiny.sentences(4, seed=1)

    model = jaxmt.import_fairseq(*files, tmp_path / "model")

    expected = list(map(partial(reference.log_probability, weights, options), sources, targets))
    scores = model.score(tiny.lines(sources), tiny.lines(targets))
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def imported_digest(folder, weights, **settings):
    return import_fairseq(*saved(folder, weights, **settings)).digest


def test_a_transformer_of_fairseq_0_6_is_the_same_model(tmp_path):
    weights, options = reference.transformer_weights(SIZES, True), transformer_options(True)
    old = dict(weights) | {"encoder.embed_positions.weights": np.zeros((4, 8))}
    old["decoder.embed_out"] = old.pop("decoder.output_projection.weight")
    for name in weights:
        if ".q_proj." in name:
            parts = [old.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
            old[name.replace("q_proj.", "in_proj_")] = np.concatenate(parts)
        elif name.startswith("encoder.layers") and "_layer_norm" in name:
            numbered = name.replace("self_attn_layer_norm", "layer_norms.0")
            old[numbered.replace("final_layer_norm", "layer_norms.1")] = old.pop(name)

    digest = imported_digest(tmp_path, old, save=streamed, args=Namespace(**options))

    assert digest == imported_digest(tmp_path, weights, cfg={"model": options})


def omegaconf(value):
    """Objects with the classes and attributes that omegaconf 2.0 and 2.1 pickle."""
    metadata = named("omegaconf.base", "Metadata")()
    metadata.ref_type, metadata.resolver_cache = Optional[list[int]], defaultdict(dict)  # noqa: UP045
    metadata.object_type = named("fairseq.dataclass.configs", "FairseqConfig")
    if isinstance(value, dict):
        node = named("omegaconf.dictconfig", "DictConfig")()
        node._content = {key: omegaconf(each) for key, each in value.items()}
    else:
        node = named("omegaconf.nodes", "AnyNode")()
        node._val = value
    node._metadata = metadata
    return node


SIDE = {"attention_heads": 2, "normalize_before": True}


@pytest.mark.parametrize(
    "options",
    [
        transformer_options(True),
        Namespace(**transformer_options(True)),
        {"encoder": SIDE, "decoder": SIDE},
    ],
)
def test_options_that_omegaconf_pickled_are_read(tmp_path, options):
    weights = reference.transformer_weights(SIZES, True)
    expected = imported_digest(tmp_path, weights, cfg={"model": transformer_options(True)})
    assert imported_digest(tmp_path, weights, cfg=omegaconf({"model": options})) == expected


@pytest.mark.parametrize("option", ["layer_wise_attention", "no_scale_embedding"])
def test_an_option_that_changes_the_equations_is_refused(tmp_path, option):
    weights, options = reference.transformer_weights(SIZES, False), transformer_options()
    with pytest.raises(UserError, match=f"{option} is True"):
        imported_digest(tmp_path, weights, args=Namespace(**options, **{option: True}))


def test_a_dictionary_of_the_wrong_size_is_refused(tmp_path):
    checkpoint, source, _ = saved(tmp_path, reference.lstm_weights(SIZES))
    with pytest.raises(UserError, match="source gives 12 tokens"):
        import_fairseq(checkpoint, source, source)


@pytest.mark.parametrize("save", [zipped, streamed])
def test_both_of_pytorchs_formats_are_read_with_their_strides(tmp_path, save):
    view = Tensor(np.arange(6), shape=(2, 3), strides=(1, 2))
    content = read_torch_archive(save(tmp_path / "a.pt", *torch_pickle({"weight": view})))
    assert content["weight"].tolist() == [[0, 2, 4], [1, 3, 5]]


def test_a_tensor_that_reaches_past_its_storage_is_refused(tmp_path):
    view = Tensor(np.arange(6), shape=(2, 3), strides=(1000, 1))
    with pytest.raises(UserError, match="is damaged"):
        read_torch_archive(zipped(tmp_path / "a.pt", *torch_pickle(view)))


@pytest.mark.parametrize("save", [zipped, streamed])
def test_a_pickle_that_names_other_code_is_refused_and_not_run(tmp_path, save):
    class Copier:
        def __reduce__(self):
            return shutil.copyfile, (__file__, str(tmp_path / "ran"))

    with pytest.raises(UserError, match=r"names shutil\.copyfile"):
        read_torch_archive(save(tmp_path / "a.pt", pickle.dumps(Copier(), 2)))
    assert not (tmp_path / "ran").exists()


def test_the_arrays_that_fairseq_logs_with_eval_bleu_are_passed_over(tmp_path):
    logged = {"_bleu_counts": np.arange(4), "bleu": np.float64(20), "updates": 7}
    assert read_torch_archive(zipped(tmp_path / "a.pt", pickle.dumps(logged, 2)))["updates"] == 7
