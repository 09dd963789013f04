"""Real processes: on several hosts, and killed at random."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from itertools import takewhile

import jax
import numpy as np
import psutil
import pytest

from jaxmt.data.generated import generate_pairs
from jaxmt.io.writing import write_lines
from jaxmt.store.model import Model
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("JAXMT_TEST_KILLS", 2))
ENVIRONMENT = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHON": sys.executable}
SETTINGS = {
    "data.placeholders": False,
    "train.batch_sentences": 7,
    "train.epochs": 4,
    "train.validate_every": 50,
    "train.dropout": 0.2,
    "train.precision": "float32",
    "train.optimizer": "nag",  # Adam would magnify rounding where a gradient is nearly zero
    "train.momentum": 0.9,
    "train.save_minutes": 0.001,
}


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    """A short run on 201 pairs, which neither its batches nor two hosts divide evenly."""
    folder = tmp_path_factory.mktemp("corpus")
    for name, pairs in ("train", generate_pairs(201)), ("dev", generate_pairs(5, seed=1)):
        for language, lines in zip(("zh", "en"), zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"{name}.{language}", lines)
    settings = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    return ["--config", "baseline:smoke", "--data", str(folder), *settings, "--workdir"]


def weights(workdir):
    params = Model.load(workdir / "baseline-smoke/model").params
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(params)])


def start(*command, **environment):
    return subprocess.Popen(
        list(map(str, command)),
        cwd=ROOT,
        env=ENVIRONMENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, notices = process.communicate(timeout=300)
    assert process.returncode == 0, notices
    return output, notices


def await_line(process, text):
    assert any(text in line for line in process.stderr)


@pytest.fixture(scope="module")
def undisturbed(arguments, tmp_path_factory):
    """The weights, the output, and the seconds from the first notice to the end."""
    workdir = tmp_path_factory.mktemp("undisturbed")
    process = start(sys.executable, "-m", "jaxmt.main", *arguments, workdir)
    await_line(process, "steps")
    started = time.monotonic()
    output, _ = finish(process)
    return weights(workdir), output, time.monotonic() - started


def test_a_run_killed_at_random_moments_ends_with_the_same_weights(
    arguments, undisturbed, tmp_path
):
    expected, _, seconds = undisturbed
    moments, kills, finished = random.Random(0), 0, 0
    while kills < KILLS or not finished or (tmp_path / str(finished)).exists():
        process = start(sys.executable, "-m", "jaxmt.main", *arguments, tmp_path / str(finished))
        await_line(process, "Running")
        if kills < KILLS:
            time.sleep(moments.uniform(0, 0.7 * seconds))
            process.kill()
        _, notices = process.communicate(timeout=300)
        if process.returncode == -signal.SIGKILL:
            kills += 1
        else:
            assert process.returncode == 0, notices
            np.testing.assert_array_equal(weights(tmp_path / str(finished)), expected)
            finished += 1


def test_a_run_stopped_on_one_device_goes_on_with_three(arguments, undisturbed, tmp_path):
    command = sys.executable, "-m", "jaxmt.main", *arguments, tmp_path
    process = start(*command)
    await_line(process, "step 50")
    process.terminate()
    process.communicate(timeout=120)
    assert process.returncode == 128 + signal.SIGTERM

    _, notices = finish(start(*command, JAX_NUM_CPU_DEVICES="3"))

    assert "3 x cpu" in notices
    assert "resuming from step" in notices
    np.testing.assert_allclose(weights(tmp_path), undisturbed[0], atol=1e-4)


def test_two_hosts_with_their_own_homes_build_a_dataset_once_outlive_a_loss_and_match_one(
    arguments, undisturbed, tmp_path
):
    shutil.copy(ROOT / "tests/data/archived.py", tmp_path / "baseline.py")
    archive = shutil.make_archive(tmp_path / "corpus", "gztar", arguments[3])
    options = ["--config", tmp_path / "baseline.py:smoke", "--data", "tfds:archived_translate"]
    options += [*arguments[4:], f"file://{tmp_path}"]
    # Each process runs in the home that its last argument, its index, names.
    at_home = f'unset XDG_CACHE_HOME; HOME={tmp_path}/home${{@: -1}} exec {sys.executable} "$@"'
    (python := tmp_path / "python").write_text(f"#!/usr/bin/env bash\n{at_home}")
    python.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    variables = {"PYTHON": str(python), "PORT": port, "XDG_STATE_HOME": str(tmp_path), "PAUSE": "0"}
    launcher = start("launch/local.sh", 2, *options, ARCHIVE=archive, **variables)

    early = [*takewhile(lambda line: "step 50" not in line, launcher.stderr)]
    supervisor = psutil.Process(int((tmp_path / f"jaxmt/local-{port}/pid").read_text()))
    [second] = [host for host in supervisor.children()[0].children() if host.cmdline()[-1] == "1"]
    second.kill()  # the first then exits by itself, and both are started again
    output, notices = finish(launcher)

    assert "".join([*early, notices]).count("Building tfds:") == 1
    assert [path.parent.name for path in tmp_path.glob("*/tensorflow_datasets")] == ["home0"]
    assert "over 2 hosts" in notices
    assert notices.count("resuming from step") == 1
    assert output.count("Scores on") == 1
    assert output.split("\n\n")[-1] == undisturbed[1].split("\n\n")[-1]
    np.testing.assert_allclose(weights(tmp_path), undisturbed[0], atol=1e-4)
