import shutil

import pytest
from etils.epath.backend import fsspec_backend
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.errors import UserError
from jaxmt.experiments.mirror import Mirror


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_text() for p in folder.rglob("*")}


def test_a_pull_gives_the_last_whole_push(tmp_path, monkeypatch):
    mirrors = []
    for machine in "ab":
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / machine))
        mirrors.append(Mirror(f"file://{tmp_path}/bucket"))
    here, there = (mirror.local / "stage" for mirror in mirrors)

    def save(step):
        (here / step).mkdir(parents=True)
        (here / step / "weights").write_text(step)

    save("1")
    mirrors[0].push(here)
    mirrors[1].pull(there)
    save("2")
    shutil.rmtree(here / "1")
    mirrors[0].push(here)
    mirrors[1].pull(there)
    assert contents(there) == {"2": False, "2/weights": "2"}
    assert not (tmp_path / "bucket/stage/1/weights").exists()

    save("3")
    save("4")
    (tmp_path / "bucket/stage/4").write_text("in the way")
    with pytest.raises(UserError, match="Cannot copy"):
        mirrors[0].push(here)
    mirrors[1].pull(there)
    assert contents(there) == {"2": False, "2/weights": "2"}


class Bucket(MemoryFileSystem):
    """An object store in memory, whose user has rights to objects but none to the bucket."""

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(str(path).removeprefix("gs://"))

    def mkdir(self, path, **options):
        raise PermissionError("storage.buckets.create")

    def info(self, path, **options):
        found = super().info(path, **options)
        return found | {"mtime": found.get("created")}


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("etils.epath.gpath._is_tf_installed", lambda: False)
    monkeypatch.setattr(Bucket, "store", {})
    store, disk = Bucket(), LocalFileSystem()
    monkeypatch.setattr(fsspec_backend, "fs", lambda path: store if "://" in str(path) else disk)
    return store


def test_an_empty_bucket_needs_only_rights_to_its_objects(bucket):
    mirror = Mirror("gs://empty/runs")
    (stage := mirror.local / "stage").mkdir(parents=True)
    assert mirror.find(stage, "*") == []
    (stage / "weights").write_text("1")
    mirror.push(stage)
    assert bucket.cat("empty/runs/stage/weights") == b"1"


def test_a_corpus_in_a_bucket_is_copied_again_only_when_it_changes(bucket, capsys):
    def dev():
        return Corpus.find(DataConfig("gs://mine/语料")).read("dev")

    for name in "train", "dev":
        bucket.pipe({f"mine/语料/{name}.zh": "一\n".encode(), f"mine/语料/{name}.en": b"one\n"})
    assert dev() == dev() == (["一"], [["one"]])
    assert capsys.readouterr().err.count("Copying") == 1
    bucket.pipe("mine/语料/dev.en", b"a single\n")
    assert dev().references == [["a single"]]
    with pytest.raises(UserError, match="gs://mine/other"):
        Corpus.find(DataConfig("gs://mine/other"))
