import shutil

import pytest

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
