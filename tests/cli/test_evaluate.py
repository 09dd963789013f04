import json
import subprocess
import sys

import pytest

CHINESE = "我喜欢学习中文。\n\n今天的天气很好，我们去公园吧。\n"


@pytest.fixture
def reference(tmp_path):
    path = tmp_path / "参考 译文.zh"
    path.write_text(CHINESE, encoding="utf-8")
    return path


def scores(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_identical_chinese_scores_100_however_it_was_saved(command, reference, tmp_path):
    copy = tmp_path / "副本.zh"
    copy.write_bytes(CHINESE.replace("\n", "\r\n").rstrip().encode("gb18030"))

    finished = command("evaluate", copy, "--ref", reference, LC_ALL="C")

    assert ["副本.zh", "100.00", "100.00"] in map(str.split, finished.stdout.splitlines())
    assert "tok:zh" in finished.stdout


def test_standard_input_is_scored_without_loading_jax_or_matplotlib(command, reference):
    finished = command(
        "evaluate", "--ref", reference, "--json", stdin=CHINESE, PYTHONPROFILEIMPORTTIME="1"
    )

    [system] = scores(finished)
    assert (system["name"], system["bleu"], system["chrf"]) == ("standard input", 100, 100)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "sacrebleu" in imported
    assert not imported & {"jax", "flax", "matplotlib", "numba", "scipy"}


def test_a_short_file_is_refused_with_both_names_and_counts(command, reference, tmp_path):
    short = tmp_path / "short.zh"
    short.write_text("一\n二\n", encoding="utf-8")

    finished = command("evaluate", short, "--ref", reference, "--report", tmp_path / "report")

    assert (finished.returncode, finished.stdout) == (2, "")
    assert f"{reference} has 3 lines but {short} has 2;" in finished.stderr
    assert not (tmp_path / "report").exists()


def test_names_groups_and_baselines_reach_the_report(command, reference, tmp_path):
    worse = tmp_path / "worse.zh"
    worse.write_text(CHINESE.replace("很好", "不错"), encoding="utf-8")
    options = ["--name", "s1", "--name", "s2", "--name", "best", "--group", "base=s?", "--json"]
    options += ["--baseline", worse, "--significance", "--report", tmp_path / "out"]

    first, _, best = scores(
        command("evaluate", worse, worse, reference, "--ref", reference, *options)
    )

    assert best["bleu_gain"] == pytest.approx(100 - first["bleu"])
    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert (results["baseline"], results["groups"]["base"]["seeds"]) == (["s1"], 2)


def test_scores_equal_the_sacrebleu_commands_on_wmt22(command, outside_data):
    folder = outside_data / "data/wmt22/test"
    a, b, system = folder / "ref-A.en", folder / "ref-B.en", folder / "systems/Online-W.en"
    peer = [sys.executable, "-m", "sacrebleu", a, b, "-i", system, "-w", "8", "-m", "bleu", "chrf"]
    expected = scores(subprocess.run(peer, capture_output=True, text=True))

    [ours] = scores(command("evaluate", system, "--ref", a, "--ref", b, "--json"))

    [signatures] = (each["signatures"] for each in ours["test_sets"].values())
    assert [ours["bleu"], ours["chrf"]] == pytest.approx([each["score"] for each in expected])
    assert list(signatures.values()) == [each["signature"] for each in expected]


@pytest.mark.parametrize(("suffixes", "printed"), [(["en1", "en2"], 93.82), (["en1"], 93.63)])
def test_multi_bleu_equals_what_the_perl_script_prints(command, outside_data, suffixes, printed):
    stem = outside_data / "data/subtitles/test3"
    references = [f"--ref={stem}.{suffix}" for suffix in suffixes]

    [ours] = scores(command("evaluate", f"{stem}.en0", *references, "--multi-bleu", "--json"))

    assert (round(ours["bleu"], 2), ours["bleu_label"]) == (printed, "multi-bleu")
