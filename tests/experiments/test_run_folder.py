from concurrent.futures import ThreadPoolExecutor, wait

from jaxmt.experiments.run_folder import RunFolder


def test_a_second_run_waits_until_the_first_has_written_the_folder(tmp_path):
    first, second = RunFolder(tmp_path / "run"), RunFolder(tmp_path / "run")
    with ThreadPoolExecutor(1) as thread:
        with first.lock:
            following = thread.submit(second.follow, tmp_path / "stage")
            assert not wait([following], timeout=0.3).done
            assert not first.path.exists()
        following.result()
    assert (first.path / "log.jsonl").resolve() == tmp_path / "stage/log.jsonl"
