"""Imported models against fairseq's own output, and the checkpoint reader against bad files."""

import io
import pickle
import shutil
import sys
import types
import zipfile
from collections import OrderedDict

import numpy as np
import pytest

import jaxmt
from jaxmt.errors import UserError
from jaxmt.io.files import read_lines
from jaxmt.store.fairseq import import_fairseq
from jaxmt.store.torch_archive import read_torch_archive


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


def test_a_dictionary_of_the_wrong_size_is_refused(fixture, tmp_path):
    (tmp_path / "short.txt").write_text("a 1\n")
    with pytest.raises(UserError, match=r"short\.txt gives 5 tokens"):
        import_fairseq(fixture / "checkpoint.pt", tmp_path / "short.txt", fixture / "dict.en.txt")


@pytest.fixture
def tensor_pickle(monkeypatch):
    """Pickles a 2 x 3 view of six floats as PyTorch does, with no PyTorch installed."""
    for module, name in ("torch", "FloatStorage"), ("torch._utils", "_rebuild_tensor_v2"):
        monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
        setattr(sys.modules[module], name, type(name, (), {"__module__": module}))

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            if value is Ellipsis:
                return "storage", sys.modules["torch"].FloatStorage, "0", "cpu", 6
            return None

    def dumps(strides):
        class Tensor:
            def __reduce__(self):
                rebuild = sys.modules["torch._utils"]._rebuild_tensor_v2
                return rebuild, (..., 0, (2, 3), strides, False, OrderedDict())

        buffer = io.BytesIO()
        Pickler(buffer, protocol=2).dump({"weight": Tensor()})
        return buffer.getvalue()

    return dumps


SIX = np.arange(6, dtype="<f4").tobytes()


def zipped(path, content):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", content)
        archive.writestr("archive/data/0", SIX)
    return path


def streamed(path, content):
    header = b"".join(pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {}))
    path.write_bytes(header + content + pickle.dumps(["0"], 2) + (6).to_bytes(8, "little") + SIX)
    return path


@pytest.mark.parametrize("save", [zipped, streamed])
def test_both_of_pytorchs_formats_are_read_with_their_strides(tmp_path, tensor_pickle, save):
    content = read_torch_archive(save(tmp_path / "a.pt", tensor_pickle(strides=(1, 2))))
    assert content["weight"].tolist() == [[0, 2, 4], [1, 3, 5]]


def test_a_tensor_that_reaches_past_its_storage_is_refused(tmp_path, tensor_pickle):
    with pytest.raises(UserError, match="is damaged"):
        read_torch_archive(zipped(tmp_path / "a.pt", tensor_pickle(strides=(1000, 1))))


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
