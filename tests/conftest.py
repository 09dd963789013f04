import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]

# Tests keep their compiled programs and samples out of the user's cache, but share them.
os.environ["XDG_CACHE_HOME"] = str(ROOT / ".pytest_cache/user")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin beside the other worker
# Tiny networks spend their time compiling.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"


@pytest.fixture(scope="session")
def outside_data():
    """Third-party corpora and peers' output, which the project does not ship."""
    folder = Path(os.environ.get("JAXMT_TEST_DATA", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("JAXMT_TEST_DATA names no folder of outside data")
    return folder


@pytest.fixture(scope="session")
def command():
    """Runs `jaxmt ARGUMENTS...` in a process of its own."""

    def run(*arguments, stdin="", **environment):
        return subprocess.run(
            [sys.executable, "-c", "from jaxmt.cli.app import main; main()", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | environment,
        )

    return run


@pytest.fixture(scope="session")
def smoke_run(command, tmp_path_factory):
    """The folder of a finished `nn_concat:smoke` run."""
    shared = tmp_path_factory.getbasetemp()
    # Parallel workers share one work folder, whose stages are then built once.
    workdir = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "我的 runs"
    with FileLock(workdir.with_suffix(".lock")):
        if not (workdir / "nn_concat-smoke/report.html").exists():
            result = command("run", "--config", "nn_concat:smoke", "--workdir", workdir)
            assert result.returncode == 0, result.stderr
    return workdir / "nn_concat-smoke"
