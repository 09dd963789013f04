"""What a benchmark is given, what it reports, and how it reads the clock."""

import math
import os
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from jaxmt.runtime.memory import keep_freed_memory

JAXMT = Path(sys.executable).with_name("jaxmt")

Command = Sequence[Any]


class Setup(NamedTuple):
    """What a suite is given: its data, a scratch folder and the command line's options."""

    data: Path
    scratch: Path
    peers: Mapping[str, Path]  # the environments that have them
    model: Path | None
    names: Path | None
    scale: int
    parts: Sequence[str] = ()  # of the accelerator suite
    student: Path | None = None
    fairseq_options: str = ""


class Measurement(NamedTuple):
    """Seconds or a throughput, with what the timed work returned."""

    value: float
    gigabytes: float | None = None  # the host's peak, over all of the work's processes
    compile_seconds: float | None = None  # which `value` leaves out
    output: Any = None


class Row(NamedTuple):
    """A row of the results table: our measurement, and any peer's."""

    work: str
    unit: str  # "s", or a throughput
    ours: Measurement
    peer: str = ""
    theirs: Measurement | None = None
    target: float | None = None  # for the ratio
    remark: str = ""

    @classmethod
    def failure(cls, work: str, error: BaseException) -> "Row":
        traceback.print_exception(error)
        cause = str(error).strip().rpartition("\n")[2][:200]
        return cls(work, "", Measurement(math.nan), remark=f"FAILED: {cause}")

    def with_identical_lines(self) -> "Row":
        """Say how many of our translations are the peer's."""
        if self.theirs is None:
            return self
        same = sum(map(str.__eq__, self.ours.output, self.theirs.output))
        return self._replace(remark=f"{same:,} of {len(self.ours.output):,} lines identical")

    @property
    def ratio(self) -> float | None:
        """How many times as fast as the peer."""
        if self.theirs is None:
            return None
        return (self.ours.value / self.theirs.value) ** (-1 if self.unit == "s" else 1)


def timed(work: Callable[[], Any]) -> Measurement:
    started = time.perf_counter()
    output = work()
    return Measurement(time.perf_counter() - started, output=output)


def run(*commands: Command, cwd: Path | None = None, **environment: str) -> Measurement:
    """Run commands side by side and time them whole. The output is what they print."""
    with tempfile.TemporaryFile("a+", encoding="utf-8") as output, tempfile.TemporaryFile() as log:
        started, peak = time.perf_counter(), 0
        options = {"cwd": cwd, "env": os.environ | environment, "stdout": output, "stderr": log}
        waiting = processes = [psutil.Popen([*map(str, each)], **options) for each in commands]
        while waiting:
            with suppress(psutil.Error):
                family = [*waiting, *(c for one in waiting for c in one.children(recursive=True))]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            waiting = psutil.wait_procs(waiting, timeout=0.25)[1]
        seconds = time.perf_counter() - started
        if any(process.returncode for process in processes):
            log.seek(0)
            raise SystemExit(f"{commands[0]} failed:\n{log.read().decode()[-4000:]}")
        output.seek(0)
        log.seek(0)
        return Measurement(seconds, peak / 1e9, output=Printed(output.read(), log.read().decode()))


class Printed(NamedTuple):
    out: str
    err: str


def in_fresh_process(work: Callable[..., Measurement], *arguments: Any) -> Measurement:
    """Run `work` in a new process, so that nothing is compiled yet and peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_with_memory, work, *arguments).result()


def _with_memory(work: Callable[..., Measurement], *arguments: Any) -> Measurement:
    keep_freed_memory()  # as the commands do
    measured = work(*arguments)
    # Linux's own count, since getrusage would include the parent's peak.
    status = Path("/proc/self/status")
    peak = re.findall(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else []
    return measured._replace(gigabytes=int(peak[0]) * 1024 / 1e9 if peak else None)
