import gzip
import os
import sys
from pathlib import Path

import pytest

from jaxmt.errors import UserError
from jaxmt.io.cache import cache_folder, cached_njit
from jaxmt.io.folders import check_folder
from jaxmt.io.owned import updating
from jaxmt.io.writing import check_outputs, read_ahead, write_lines
from tests import tiny


@pytest.mark.parametrize("mode", ["a", "w"])
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_an_open_descriptor_is_written_where_it_stands(tmp_path, name, mode):
    with (tmp_path / "all").open(mode) as file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        print("before", file=file, flush=True)
        write_lines(tmp_path / name.format(file.fileno()), ["ours"])
        print("after", file=file)
    assert (tmp_path / "all").read_text() == "before\nours\nafter\n"


def test_a_file_appears_only_whole(tmp_path):
    def failing():
        yield "new"
        raise UserError("bad input")

    write_lines(path := tmp_path / "out.gz", ["old"])
    with pytest.raises(UserError):
        write_lines(path, failing())
    assert gzip.decompress(path.read_bytes()) == b"old\n"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_refused_as_an_output_under_any_name(tmp_path, link):
    (source := tmp_path / "source").touch()
    link(source, tmp_path / "alias")
    with pytest.raises(UserError, match="already uses"):
        check_outputs([tmp_path / "alias"], [source])


@pytest.mark.parametrize("stream", ["stdin", "stdout"])
def test_a_redirected_stream_counts_as_its_file(tmp_path, monkeypatch, stream):
    with (path := tmp_path / "text").open("a+") as file:
        monkeypatch.setattr(sys, stream, file)
        with pytest.raises(UserError, match="already uses"):
            check_outputs(*(([path], [None]) if stream == "stdin" else ([None], [path])))


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["a", "a"], "already uses"),
        (["missing/a"], "no such file"),
        (["file/a"], "not a directory"),
        (["."], "is a directory"),
        (["loop"], "symbolic links"),
    ],
)
def test_an_output_that_cannot_be_written_is_named(tmp_path, outputs, cause):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(UserError, match=cause):
        check_outputs([tmp_path / name for name in outputs], [])


def test_no_part_of_a_model_is_overwritten_but_the_users_file_beside_it_is(tmp_path):
    tiny.model().save(tmp_path / "ours")
    (foreign := tmp_path / "foreign").mkdir()
    (foreign / "config.json").touch()
    stored = Path(__file__).parents[1] / "format-1"
    folders = [tmp_path, stored / "mixed-fusion", stored / "transliterator"]

    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with pytest.raises(UserError, match="is part of the model"):
            check_outputs([path], [foreign])

    (tmp_path / "ours/test.en").touch()
    check_outputs([tmp_path / "ours/test.en", Path(os.devnull)], [Path(os.devnull)])


def test_a_folder_is_checked_without_being_made(tmp_path):
    (tmp_path / "file").touch()
    check_folder(tmp_path / "a/b", new=True)
    for path, new in (tmp_path / "file/a", False), (tmp_path, True):
        with pytest.raises(UserError, match=path.name):
            check_folder(path, new=new)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(("output", "read_at_once"), [(Path("out"), [0, 1, 2]), (None, [])])
def test_input_is_read_ahead_unless_it_streams(output, read_at_once):
    read = []
    items = read_ahead((read.append(n) or [n] for n in range(3)), None, output)
    assert read == read_at_once
    assert list(items) == [[0], [1], [2]]


def test_an_update_replaces_and_deletes_only_its_own_unedited_files(tmp_path):
    def update(**files):
        with updating(tmp_path, "test") as draft:
            for name, text in files.items():
                (draft / name).write_text(text)

    update(renewed="1", stale="1", edited="1", edited_stale="1", outdated="1", deleted="1")
    for name in "edited", "edited_stale", "outdated", "foreign", "taken":
        (tmp_path / name).write_text("user")
    (tmp_path / "deleted").unlink()

    update(renewed="2", edited="1", outdated="2", taken="2", deleted="1")

    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {
        **dict.fromkeys(["renewed", "outdated", "taken"], "2"),
        **dict.fromkeys(["edited", "edited_stale", "foreign"], "user"),
        **dict.fromkeys(["outdated-old-1", "taken-old-1"], "user"),
        "deleted": "1",
    }


def test_without_a_writable_home_the_cache_is_temporary(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", f"{os.devnull}/cache")
    (cache_folder() / "file").write_text("kept")
    assert (cache_folder() / "file").read_text() == "kept"


def test_numba_compiles_a_function_that_it_has_nowhere_to_cache():
    homeless = eval("lambda x: x + 1")  # like one in a read-only folder, it has no place on disk
    assert cached_njit()(homeless)(1) == 2
