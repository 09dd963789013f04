"""The launch scripts, with stand-ins for Slurm, gcloud and the run itself."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.conftest import ROOT

AWKWARD = "我的 语料; $(exit 1) 'a'"
# Tests run by nohup, or in the background, would pass these signals on as ignored.
AS_ON_A_TERMINAL = """
import os, signal, sys
for number in signal.SIGHUP, signal.SIGINT, signal.SIGPIPE:
    signal.signal(number, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""
STAND_INS = {
    # Takes the first line of the plan as its status. Without one, it trains until signalled.
    "python": """
        printf '%s\\n' "$@" >"$LOGS/arguments"
        status=$(head -1 "$LOGS/plan") && tail -n +2 "$LOGS/plan" >"$LOGS/rest.$$"
        mv "$LOGS/rest.$$" "$LOGS/plan"
        trap 'sleep 0.2; echo saved >>"$LOGS/events"; exit 143' TERM
        echo $$ >"$LOGS/task" && echo started >>"$LOGS/events" && echo result && echo notice >&2
        [[ -z $status ]] || exit "$status"
        for _ in {1..300}; do sleep 0.1; done""",
    "sbatch": """
        cat >"$LOGS/batch" && echo $$ >"$LOGS/shell"
        SLURM_JOB_ID=7 exec bash "$LOGS/batch" """,
    "srun": 'shift 2; exec "$@"',
    "squeue": "echo RUNNING",
    "scontrol": 'echo "$*" >>"$LOGS/events"',
    "scancel": """
        case "$*" in
        "--signal=TERM 7") kill -TERM "$(<"$LOGS/task")" ;;
        "--batch --signal=USR2 7") kill -USR2 "$(<"$LOGS/shell")" ;;
        esac""",
    # One host, whose first start is repeated as after a lost connection.
    "gcloud": """
        [[ $4 == ssh ]] || exec cp "$5" "$LOGS/host"
        cd "$LOGS/host" && export HOME=$PWD
        [[ $6 != *"job.sh start"* || -s $LOGS/plan ]] || bash -c "${6#--command=}"
        exec bash -c "${6#--command=}" """,
    "nvidia-smi": "echo 'GPU 0: T4'",
}


class Machine:
    def __init__(self, folder):
        self.folder = folder
        (folder / "host/bin").mkdir(parents=True)
        for name, body in STAND_INS.items():
            (folder / "host/bin" / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
            (folder / "host/bin" / name).chmod(0o755)
        self.plan()

    def plan(self, *statuses):
        (self.folder / "plan").write_text("".join(f"{status}\n" for status in statuses))

    def start(self, script, *arguments, within=".", **variables):
        name, *leading = script.split()
        environment = {
            "PATH": f"{self.folder}/host/bin:{os.environ['PATH']}",
            "HOME": self.folder,
            "LOGS": self.folder,
            "PYTHON": "~/bin/python" if name == "tpu.sh" else "python",
            "PAUSE": "0",
        }
        return subprocess.Popen(
            [sys.executable, "-c", AS_ON_A_TERMINAL, ROOT / "launch" / name, *leading, *arguments],
            cwd=self.folder / within,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, **variables):
        process = self.start(*arguments, **variables)
        output, notices = process.communicate(timeout=60)
        return process.returncode, output, notices

    def read(self, name):
        return (self.folder / name).read_text().splitlines()

    def training(self, script):
        process, deadline = self.start(script, "--config", "x"), time.monotonic() + 60
        while not (self.folder / "events").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return process


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


STARTS = "local.sh 1", "slurm.sh 2 8", "tpu.sh name zone"
DETACHED = [("local.sh 1", "local.sh {}"), ("tpu.sh name zone", "tpu.sh {} name zone")]


@pytest.mark.parametrize("script", STARTS)
@pytest.mark.parametrize(
    ("plan", "attempts"), [([137, 143, 0], 3), ([1, 2, 0], 2), ([1, 1, 1, 0], 3)]
)
def test_a_run_resumes_until_it_ends_is_refused_or_keeps_dying(machine, script, plan, attempts):
    machine.plan(*plan)

    status, output, _ = machine.run(script, "--config", "x", "--data", AWKWARD, RESTARTS="2")

    assert (status, output) == (plan[attempts - 1], "result\n" * attempts)
    assert machine.read("arguments")[:6] == ["-m", "jaxmt.main", "--config", "x", "--data", AWKWARD]


@pytest.mark.parametrize(("script", "control"), DETACHED)
def test_a_run_outlives_its_terminal_and_is_watched_and_stopped(machine, script, control):
    terminal = machine.training(script)
    assert "notice\n" in terminal.stderr
    os.killpg(terminal.pid, signal.SIGHUP)
    terminal.communicate()
    status, _, notices = machine.run(script, "--config", "another")
    assert (status, "A run is going on" in notices) == (2, True)

    watcher = machine.start(control.format("--watch"))
    assert machine.run(control.format("--stop"))[0] == 0

    assert machine.read("events") == ["started", "saved"]
    assert (*watcher.communicate(timeout=60), watcher.returncode) == ("result\n", "notice\n", 143)


def test_without_ps_a_run_is_stopped_and_not_taken_for_one_of_another_folder(machine):
    (machine.folder / "host/bin/ps").symlink_to(shutil.which("false"))
    terminal = machine.training("local.sh 1")

    status, _, notices = machine.run("local.sh 1", "--config", "x", within="host")
    machine.run("local.sh --stop")

    terminal.communicate(timeout=60)
    assert (status, "A run is going on" in notices) == (2, True)
    assert machine.read("events") == ["started", "saved"]


@pytest.mark.parametrize("script", [script for script, _ in DETACHED])
def test_ctrl_c_saves_and_stops(machine, script):
    terminal = machine.training(script)
    assert "notice\n" in terminal.stderr
    os.killpg(terminal.pid, signal.SIGINT)
    terminal.communicate(timeout=60)
    assert (terminal.returncode, machine.read("events")) == (143, ["started", "saved"])


@pytest.mark.parametrize("at_limit", [True, False])
def test_slurm_saves_and_requeues_at_its_time_limit_but_not_when_stopped(machine, at_limit):
    job = machine.training("slurm.sh 2 8")
    if at_limit:
        os.kill(int(machine.read("shell")[0]), signal.SIGUSR1)
    else:
        machine.run("slurm.sh --stop 7")
    job.communicate(timeout=60)
    assert machine.read("events") == ["started", "saved", *["requeue 7"] * at_limit]


def test_tpu_hosts_get_the_code_and_a_config_and_corpus_that_lie_here(machine):
    (machine.folder / AWKWARD).mkdir()
    (machine.folder / AWKWARD / "train.zh").write_text("一")
    (machine.folder / "mine.py").write_text("config")
    machine.plan(0)

    machine.run("tpu.sh name zone", "--config=mine.py:base", "--data", f"{AWKWARD}/")

    _, _, _, config, _, corpus, pod = machine.read("arguments")
    assert (config.rpartition("/")[2], pod) == ("mine.py:base", "--pod")
    assert machine.read(f"host/{config.removesuffix(':base')}") == ["config"]
    assert machine.read(f"host/{corpus}/train.zh") == ["一"]
    assert (machine.folder / "host/jaxmt-launch/sent/jaxmt/main.py").is_file()


def test_tpu_hosts_get_several_files_of_one_name(machine):
    for name in "abc":
        (machine.folder / name).mkdir()
        (machine.folder / name / "text").write_text(name)
    machine.plan(0)

    machine.run("tpu.sh name zone --config x --data a/text --data b/text --monolingual=c/text")

    sent = machine.read("arguments")[5::2]
    assert [machine.read(f"host/{path}") for path in sent] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(("variables", "on_cpu"), [({}, 2), ({"CUDA_VISIBLE_DEVICES": "2,3"}, 0)])
def test_local_processes_use_the_cpu_if_they_would_share_a_gpu(machine, variables, on_cpu):
    _, output, _ = machine.run("local.sh --dry-run 2 --config x", **variables)
    assert (output.count("\n"), output.count("JAX_PLATFORMS=cpu")) == (2, on_cpu)
