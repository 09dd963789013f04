"""`jaxmt clean` deletes what no run uses, and nothing else."""

import gc
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import jaxmt
from jaxmt.errors import UserError
from jaxmt.experiments import freeing
from jaxmt.experiments.run_folder import RunFolder
from jaxmt.experiments.stages import Stages


class Text:
    """Stands for a model."""

    def save(self, folder):
        folder.mkdir(parents=True)
        (folder / "model.json").write_text('{"sha256": ""}')

    @classmethod
    def load(cls, folder):
        raise UserError


def fill(stage):
    (stage / "checkpoints/5").mkdir(parents=True, exist_ok=True)
    (stage / "checkpoints/5/progress.json").write_bytes(b"0" * 10_000)
    (stage / "log.jsonl").write_text("{}")


def start(workdir, name, keys):
    """A run that has trained each of these, and has not published."""
    stages = Stages(workdir, [name, keys])
    folder, built = RunFolder(stages, name), {}
    for key in keys:
        folder.watch(stages.folder("train", {"key": key}))
        built[key] = stages.build("train", {"key": key}, fill)
    return folder, built


def finish(workdir, name, keys):
    folder, built = start(workdir, name, keys)
    with folder.publishing("", Text()):
        folder.follow(built[keys[-1]])
    return built


def interrupt(workdir, name, keys):
    built = start(workdir, name, keys)[1]
    gc.collect()  # which lets go of its lock, as the end of a process does
    return built


def left(built):
    return "".join(key for key, stage in sorted(built.items()) if stage.exists())


def outside_stages(workdir):
    paths = (path for path in workdir.rglob("*") if "stages" not in path.relative_to(workdir).parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def built(tmp_path):
    """A run that once used a and b, and now uses c and d."""
    return finish(tmp_path, "run", "ab") | finish(tmp_path, "run", "cd")


def test_only_unused_stages_go_and_their_size_is_told(tmp_path, built, command):
    built |= finish(tmp_path, "other", "ae")
    (tmp_path / "stages/notes.txt").write_text("mine")
    (tmp_path / "stages/my-own").mkdir()
    before = outside_stages(tmp_path)
    size = sum(path.stat().st_size for path in built["b"].rglob("*") if path.is_file())

    assert "Would free 10." in command("clean", tmp_path, "--dry-run").stdout
    assert left(built) == "abcde"
    assert jaxmt.clean(tmp_path).stages == {built["b"].name: size}

    assert left(built) == "acde"
    assert outside_stages(tmp_path) == before
    assert {"notes.txt", "my-own"} <= {path.name for path in (tmp_path / "stages").iterdir()}
    assert command("clean", tmp_path).stdout == "Freed 0 bytes in 0 stages.\n"
    shutil.rmtree(tmp_path / "other")
    jaxmt.clean(tmp_path)
    assert left(built) == "cd"


@pytest.mark.parametrize("place", ["work/renamed", "work/old/2026/run", "disk/sweep/run"])
def test_a_run_that_was_moved_keeps_its_stages(tmp_path, place):
    built = finish(tmp_path / "work", "run", "ab")
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "work/run").rename(tmp_path / place)
    (tmp_path / "work/linked").symlink_to(tmp_path / "disk/sweep")
    (tmp_path / "work/loop").symlink_to("loop")
    (tmp_path / "work/itself").symlink_to(".")
    assert not jaxmt.clean(tmp_path / "work").stages
    assert left(built) == "ab"


def test_work_folders_that_share_their_stages_keep_each_others(tmp_path):
    built = finish(tmp_path / "one", "run", "ab")
    (tmp_path / "two").mkdir()
    (tmp_path / "two/stages").symlink_to(tmp_path / "one/stages")
    built |= finish(tmp_path / "two", "run", "xy") | finish(tmp_path / "two", "run", "cd")
    for workdir in "one", "two":
        jaxmt.clean(tmp_path / workdir)
        assert left(built) == "abcd"


def test_a_running_run_keeps_all_and_an_interrupted_one_until_it_is_given_up(tmp_path, built):
    running, _ = start(tmp_path, "running", "ad")
    built |= interrupt(tmp_path, "run", "bx") | interrupt(tmp_path, "new", "yz")
    assert jaxmt.clean(tmp_path).unfinished > 40_000
    assert left(built) == "abcdxyz"
    jaxmt.clean(tmp_path, unfinished=True)
    assert left(built) == "acd"
    assert (running.path / "in-progress").is_dir()


def test_only_the_same_command_ends_an_interrupted_runs_claim(tmp_path):
    built = interrupt(tmp_path, "run", "ab") | finish(tmp_path, "run", "c")
    jaxmt.clean(tmp_path)
    assert left(built) == "abc"
    finish(tmp_path, "run", "ab")
    finish(tmp_path, "run", "c")
    jaxmt.clean(tmp_path)
    assert left(built) == "c"


def test_a_stage_that_is_claimed_while_it_is_inspected_stays(tmp_path, built, monkeypatch):
    inspect, runs = freeing._foreign_part, []

    def slowly(stage):
        runs.append(start(tmp_path, "late", "ac"))
        return inspect(stage)

    monkeypatch.setattr(freeing, "_foreign_part", slowly)
    jaxmt.clean(tmp_path, unfinished=True)
    assert left(built) == "acd"


def test_a_stage_that_an_earlier_release_is_building_stays(tmp_path, built):
    with FileLock(built["a"] / "lock"):
        jaxmt.clean(tmp_path)
    assert left(built) == "acd"


def test_a_run_of_an_earlier_release_keeps_all_the_stages_of_such_releases(tmp_path, built):
    old = finish(tmp_path, "old", "xy")
    (tmp_path / "old/.stages.txt").rename(tmp_path / "old/results.json")
    for seal in (stage / "stage.json" for stage in old.values()):
        seal.write_text(seal.read_text().replace('"claimed": true,', ""))
    assert "old, of an earlier release" in jaxmt.clean(tmp_path).spared[old["x"].name]
    assert left(built | old) == "cdxy"
    shutil.rmtree(tmp_path / "old")
    jaxmt.clean(tmp_path)
    assert left(built | old) == "cd"


def test_an_interrupted_run_of_an_earlier_release_keeps_its_work_until_given_up(tmp_path, built):
    old = interrupt(tmp_path, "old", "xyz")  # it links to z alone
    shutil.rmtree(tmp_path / "stages/.claims")
    seal = old["x"] / "stage.json"
    seal.write_text(seal.read_text().replace('"claimed": true,', ""))
    (old["y"] / "stage.json").unlink()
    jaxmt.clean(tmp_path)
    assert left(built | old) == "cdxyz"
    jaxmt.clean(tmp_path, unfinished=True)
    assert left(built | old) == "cd"


def move_and_link(stage):
    stage.symlink_to(stage.rename(stage.parent.parent / "moved"))


@pytest.mark.parametrize("sealed", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda stage: (stage / "checkpoints/notes.txt").write_text("mine"),
        lambda stage: shutil.copytree(stage / "checkpoints/5", stage / "checkpoints/good"),
        lambda stage: (stage / "checkpoints/6").symlink_to(stage.parent.parent / "run/model"),
        lambda stage: (stage.parent.parent / "run/best").symlink_to(stage / "checkpoints/5"),
        move_and_link,
    ],
    ids=["note", "copy", "link in it", "link to it", "moved"],
)
def test_a_stage_that_the_user_has_touched_stays_whole(tmp_path, built, change, sealed):
    if not sealed:
        (built["a"] / "stage.json").unlink()
    change(built["a"])
    before = sorted(built["a"].rglob("*"))
    jaxmt.clean(tmp_path, unfinished=True)
    assert (left(built), sorted(built["a"].rglob("*"))) == ("acd", before)


def test_an_edit_or_a_note_that_was_sealed_in_is_named(tmp_path, built):
    (built["a"] / "log.jsonl").write_text("[]")
    noted = Stages(tmp_path).build("train", {}, lambda stage: (stage / "mine.txt").touch())
    gc.collect()
    assert jaxmt.clean(tmp_path, unfinished=True).spared == {
        built["a"].name: "log.jsonl has changed",
        noted.name: "jaxmt did not write mine.txt",
    }


def test_a_file_that_a_kept_stage_shares_is_not_counted_as_freed(tmp_path, built):
    shared = "checkpoints/5/progress.json"
    (built["c"] / shared).unlink()
    os.link(built["a"] / shared, built["c"] / shared)
    sizes = jaxmt.clean(tmp_path).stages
    assert sizes[built["b"].name] - sizes[built["a"].name] == 10_000
    assert (built["c"] / shared).stat().st_size == 10_000


def test_a_clean_that_was_killed_is_finished_by_the_next(tmp_path, built, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shutil, "rmtree", lambda path: 1 / 0)
        jaxmt.clean(tmp_path)
    jaxmt.clean(tmp_path)
    assert {*(tmp_path / "stages").iterdir()} == {
        built["c"],
        built["d"],
        tmp_path / "stages/.claims",
    }


def test_nothing_goes_if_a_folder_that_may_hold_a_run_cannot_be_read(
    tmp_path, built, command, monkeypatch
):
    def scandir(folder, real=os.scandir):
        if Path(folder).name == "run":
            raise PermissionError(13, "Permission denied", str(folder))
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    assert command("clean", tmp_path).returncode == 2
    assert left(built) == "abcd"


@pytest.mark.parametrize(("place", "message"), [("run", "no work folder"), ("file://x", "local")])
def test_what_is_no_local_work_folder_is_refused(tmp_path, built, monkeypatch, place, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        jaxmt.clean(place)


def test_a_real_runs_stages_are_all_kept_and_then_all_freed(smoke_run, tmp_path):
    shutil.copytree(smoke_run, tmp_path / smoke_run.name, symlinks=True)
    for name in (used := (smoke_run / ".stages.txt").read_text().split()):
        shutil.copytree(smoke_run.parent / "stages" / name, tmp_path / "stages" / name)
    assert jaxmt.clean(tmp_path) == freeing.Freed()
    (tmp_path / smoke_run.name / "model").rename(tmp_path / "model")
    shutil.rmtree(tmp_path / smoke_run.name)
    freed = jaxmt.clean(tmp_path)
    assert (sorted(freed.stages), freed.spared) == (used, {})
    assert {"vocabulary", "train", "fuse", "evaluate"} <= {name.split("-")[0] for name in used}
    assert jaxmt.load(tmp_path / "model").translate(["我买书。"])
