import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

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


def _in_this_process(arguments, stdin):
    from jaxmt.cli.app import main

    streams = {
        name: io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", write_through=True)
        for name, text in {"stdin": stdin, "stdout": "", "stderr": ""}.items()
    }
    with patch.multiple(sys, **streams), pytest.raises(SystemExit) as exit:
        main(arguments)
    printed = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(arguments, exit.value.code or 0, *printed)


@pytest.fixture(scope="session")
def command():
    """Runs `jaxmt ARGUMENTS...`: in a process of its own only if given environment variables."""

    def run(*arguments, stdin="", **environment):
        arguments = [*map(str, arguments)]
        if not environment:
            return _in_this_process(arguments, stdin)
        return subprocess.run(
            [sys.executable, "-c", "from jaxmt.cli.app import main; main()", *arguments],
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


@pytest.fixture(scope="session")
def _chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")

    class Browser(webdriver.Chrome):
        def resize(self, width, height=844):
            """Set the viewport in CSS pixels, which may be narrower than a window can be."""
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    options = webdriver.ChromeOptions()
    for flag in "headless", "no-sandbox", "no-proxy-server", "disable-background-networking":
        options.add_argument(f"--{flag}")
    with Browser(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@pytest.fixture
def browser(_chromium):
    """Headless Chromium, in a new tab 1,100 pixels wide. Mark the tests that use it as slow."""
    first_tab = _chromium.current_window_handle
    _chromium.switch_to.new_window("tab")
    _chromium.resize(1100)
    _chromium.implicitly_wait(0)
    _chromium.get_log("browser")  # discards what earlier tests logged
    yield _chromium
    _chromium.close()
    _chromium.switch_to.window(first_tab)
