"""Sweeps, with runs that only pretend to train."""

import json
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxmt
from jaxmt import running
from jaxmt.config.sweeps import Point, grid, parse_sweep
from jaxmt.data.generated import generate_pairs
from jaxmt.errors import UserError
from jaxmt.experiments.run_folder import Finished
from jaxmt.metrics.seeds import compare

REFERENCES = [english for _, english in generate_pairs(60)]


def output(epochs, seed):
    """More epochs get more of the test right."""
    wrong = np.random.default_rng([int(epochs), seed]).random(len(REFERENCES)) < 0.6 / epochs
    return ["No." if bad else line for line, bad in zip(REFERENCES, wrong, strict=True)]


def bleu(epochs, seed):
    return sacrebleu.corpus_bleu(output(epochs, seed), [REFERENCES]).score


@pytest.fixture
def pretend(monkeypatch):
    def run(name, config, workdir, score_dev=False):
        epochs, seed = config.train.epochs, config.train.seed
        if (epochs, seed) == (9, 2):
            raise UserError("The loss has diverged.")
        evaluation = jaxmt.evaluate({"model": output(epochs, seed)}, [REFERENCES])
        dev = 30 - abs(epochs - 2) + (seed == 2)  # unlike test, dev is best at two epochs
        return Finished(evaluation, {}, Path(workdir, name), "model", dev)

    monkeypatch.setattr(running, "_run", run)


def test_the_table_has_means_spreads_and_paired_tests_and_dev_chooses(pretend, tmp_path, command):
    options = ["--sweep", "train.epochs=1, 2,6", "--sweep", "train.seed=1,2,3", "--name", "长度"]
    printed = command("run", "--config", "baseline", "--workdir", tmp_path, *options).stdout

    scores = {epochs: [bleu(epochs, seed) for seed in (1, 2, 3)] for epochs in (1, 2, 6)}
    [row] = [line.split() for line in printed.splitlines() if line.startswith("train.epochs=6  ")]
    p = stats.ttest_rel(scores[6], scores[1]).pvalue
    expected = [26 + 1 / 3, fmean(scores[6]), stdev(scores[6]), fmean(scores[6]) - fmean(scores[1])]
    assert row[1:6] == [*map(format, expected, [".2f", ".2f", ".2f", "+.2f"]), f"{p:.3f}"]
    assert fmean(scores[6]) > fmean(scores[2]) and "Dev chooses train.epochs=2." in printed
    record = json.loads((tmp_path / "长度/summary/results.json").read_bytes())
    assert record["best_run"] == str(tmp_path / "长度/train.epochs=2,train.seed=2")
    assert record["systems"][2]["bleu"] == pytest.approx(scores[6])
    assert record["lead"]["gain"] == pytest.approx(fmean(scores[2]) - fmean(scores[1]))


def test_with_one_seed_the_test_over_lines_is_that_of_evaluate():
    systems = {"a": output(3, 1), "b": output(4, 1)}
    scored = jaxmt.evaluate(systems, [REFERENCES], baseline="a", significance=True)
    expected = scored["b"].average["bleu"]
    found = compare(scored, [[scored["b"]]], [[scored["a"]]])
    assert found == (pytest.approx(expected.gain), None, expected.p_value)


def test_a_run_that_fails_costs_its_row_and_the_exit_status(pretend, tmp_path, command):
    options = ["--sweep", "train.epochs=9,1", "--sweep", "train.seed=1,2"]
    result = command("run", "--config", "baseline", "--workdir", tmp_path, *options)
    assert result.returncode == 2 and result.stderr.endswith("The loss has diverged.\n")
    assert "train.epochs=1  " in result.stdout and "train.epochs=9  " not in result.stdout
    assert "train.epochs=9 train.seed=2 failed." in result.stdout


def test_python_gets_the_run_that_dev_chooses(pretend, tmp_path):
    folder = jaxmt.run("baseline:smoke", workdir=tmp_path, sweep={"train.epochs": [1, 2, 4]})
    assert folder == str(tmp_path / "baseline-smoke-sweep/train.epochs=2")


def test_a_fusions_gain_is_over_its_control_and_shared_systems_are_shown_once(
    monkeypatch, tmp_path
):
    def run(name, config, workdir, score_dev=False):
        seed, fused = config.train.seed, config.fusion.name
        systems = {"member": output(1, seed), "control ensemble": output(2, seed)}
        systems[fused] = output(len(fused), seed)
        scored = jaxmt.evaluate(systems, [REFERENCES], baseline="member")
        members.update({seed, seed + config.fusion.seed_step})
        return Finished(scored, {}, Path(name), fused, 1)

    members = set()
    monkeypatch.setattr(running, "_run", run)
    sweep = {"fusion.method": ["gate", "weight"], "train.seed": [1, 2]}
    jaxmt.run("nn_gate", workdir=tmp_path, sweep=sweep, name="idea")
    rows = json.loads((tmp_path / "idea/summary/results.json").read_bytes())["systems"]
    assert [row["name"] for row in rows] == ["member", "control ensemble", "N-N gate", "N-N weight"]
    assert rows[3]["gain"] == pytest.approx(fmean(bleu(10, s) - bleu(2, s) for s in (1, 2)))
    assert len(members) == 4


@pytest.mark.parametrize(("given", "seeds"), [([], [1, 2]), (["partner.train.seed=7"], [7, 7])])
def test_an_unlike_member_follows_the_swept_seed_unless_it_was_given_one(given, seeds):
    points = grid("nn_mixed", given, {"train.seed": [1, 2]})
    assert [point.config.partner.train.seed for point in points] == seeds


def test_a_quoted_value_is_a_list():
    points = grid("baseline", ["data.extra=b"], parse_sweep(['data.weights="1,1", "4,1"']))
    assert [point.config.data.weights for point in points] == [(1, 1), (4, 1)]


@given(st.lists(st.text(), min_size=2, max_size=2, unique_by=str.strip))
def test_every_value_gets_a_folder_of_its_own(values):
    names = {Point(f"key={value.strip()}", "", None).folder_name for value in values}
    assert len(names) == 2
    assert all(Path(name).name == name and len(name.encode()) < 200 for name in names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sweep train.epochs", "takes KEY=V1,V2"),
        ("--sweep train.epochs=1,,2", "takes KEY=V1,V2"),
        ("--sweep train.epoch=1,2", "did you mean 'train.epochs'"),
        ("--sweep train.epochs=1,many", "not valid as 'many'"),
        ("--sweep train.epochs=1,1.0", "are the same run"),
        ("--sweep train.seed=1 --sweep train.seed=2", "twice"),
        ("--sweep bleu=cased,uncased", "scored alike"),
        ("--sweep data.corpus=a.tsv,b.tsv", "the same dev and test sets"),
        ("--name ../elsewhere", "one folder's"),
        ("--name stages", "one folder's"),
        ("--name .", "one folder's"),
        ("--direction right-to-left", "--set direction"),
    ],
)
def test_a_mistake_is_refused_before_any_run(options, message, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        rows = map("\t".join, generate_pairs(80, seed))
        Path(f"{name}.tsv").write_text("\n".join(rows), "utf-8")
    result = command("run", "--config", "baseline:smoke", *options.split())
    assert result.returncode == 2 and message in result.stderr
    assert not Path("runs").exists()
