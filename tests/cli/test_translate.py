import shutil
import subprocess
import sys
from threading import Timer

import pytest

import jaxmt

LINES = ["我买书。", "", "你洗车吗？"]


def test_a_pipe_in_a_c_locale_gives_only_results_on_standard_output(command, smoke_run):
    result = command("translate", smoke_run / "model", stdin="\n".join(LINES), LC_ALL="C")
    assert (result.stdout, result.stderr) == ("I buy books.\n\nDo you wash cars?\n", "")


def test_n_best_rows_and_scores_agree_with_each_other_and_with_python(command, smoke_run, tmp_path):
    source, rows, target = (tmp_path / name for name in ("source", "rows", "target"))
    source.write_bytes(f"{LINES[0]}\r\n{LINES[2]}".encode("utf-16"))
    models = [f"{smoke_run}:best", smoke_run / "model"]
    command("translate", *models, "-i", source, "-o", rows, "--nbest", 2, "--length-penalty", 0)
    lines, ranks, scores, texts = zip(
        *(r.split("\t") for r in rows.read_text().splitlines()), strict=True
    )
    assert (lines, ranks) == (tuple("1122"), tuple("1212"))
    assert list(texts[::2]) == jaxmt.load(*models).translate(LINES[::2], length_penalty=0)

    target.write_text("\n".join(texts[::2]))
    forced = command("score", *models, "--source", source, "--target", target).stdout.split()
    assert list(map(float, forced)) == pytest.approx(list(map(float, scores[::2])), abs=1e-3)


def test_each_mistake_gives_one_sentence_and_status_2(command, smoke_run, tmp_path):
    for name, count in {"train.zh": 3, "train.en": 2, "dev.zh": 1, "dev.en": 1}.items():
        (tmp_path / name).write_text("text\n" * count)
    (tmp_path / "damaged.zh").write_bytes("我买书。你洗车吗？".encode()[:-1])
    damaged = shutil.copytree(smoke_run / "model", tmp_path / "damaged")
    for path in damaged.rglob("manifest.ocdbt"):
        path.write_bytes(b"")
    corpus = shutil.copytree(
        tmp_path, tmp_path / "corpus", ignore=shutil.ignore_patterns("damaged*")
    )
    run = ["run", "--config", "nn_concat:smoke", "--workdir", tmp_path / "runs"]
    translate = ["translate", smoke_run / "model", "-o", tmp_path / "out", "-i"]

    for arguments, message in [
        ([*run, "--data", corpus], "train.zh has 3 lines but"),
        ([*run, "--set", "train.epoch=1"], "did you mean 'train.epochs'"),
        ([*run, "--set", "fusion.method=gait"], "did you mean 'gate'"),
        ([*translate, tmp_path / "absent.zh"], "absent.zh: no such file"),
        ([*translate, tmp_path / "damaged.zh"], "damaged.zh, line 1"),
        (["translate", damaged], "is damaged"),
    ]:
        result = command(*arguments)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), (
            result.stderr
        )
        assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_command_table_loads_without_jax():
    check = "import sys, jaxmt.cli.app; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_each_line_is_answered_before_the_next_is_sent(smoke_run, tmp_path):
    (tmp_path / "terms.csv").write_text("Suzhou,苏州\n", encoding="utf-16")
    command = [
        sys.executable,
        "-m",
        "jaxmt.main",
        "translate",
        smoke_run,
        "--glossary",
        "terms.csv",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        (watchdog := Timer(120, process.kill)).start()
        try:
            for line, expected in ("我买书。", "I buy books."), ("", ""), ("苏州", "Suzhou"):
                print(line, file=process.stdin, flush=True)
                assert process.stdout.readline() == f"{expected}\n"
        finally:
            watchdog.cancel()
    assert process.returncode == 0
