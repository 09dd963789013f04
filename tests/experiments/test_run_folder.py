from concurrent.futures import ThreadPoolExecutor, wait

from jaxmt.experiments.run_folder import RunFolder
from jaxmt.experiments.stages import Stages
from tests import tiny


def test_a_post_edit_in_a_remote_work_folder_outlives_new_output(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for text in "first", "second":
        with RunFolder(Stages(f"file://{tmp_path}"), "run").publishing("", tiny.model()) as draft:
            (draft / "out.txt").write_text(text)
        assert (tmp_path / "run/out.txt").read_text() == text
        (tmp_path / "run/out.txt").write_text(text.upper())
    assert (tmp_path / "run/out-old-1.txt").read_text() == "FIRST"


def test_a_second_run_waits_until_the_first_has_written_the_folder(tmp_path):
    first, second = (RunFolder(Stages(tmp_path), "run") for _ in range(2))
    with ThreadPoolExecutor(1) as thread:
        with first.publishing("tiny", tiny.model()):
            following = thread.submit(second.follow, tmp_path / "stage")
            assert not wait([following], timeout=0.3).done
        following.result()
    assert (first.path / "log.jsonl").resolve() == tmp_path / "stage/log.jsonl"
