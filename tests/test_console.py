"""What a log is told while work goes on."""

import re
import time
from types import SimpleNamespace

import jax
import pytest

from jaxmt import console
from jaxmt.runtime import compiling


def awaited(capsys, pattern):
    """Standard error so far, once it has a match."""
    text, deadline = "", time.monotonic() + 60
    while not re.search(pattern, text := text + capsys.readouterr().err):
        assert time.monotonic() < deadline, text
        time.sleep(0.01)
    return text


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0)
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    monkeypatch.setattr(console, "LOG_SECONDS", 0.01)
    return now


def test_the_time_left_follows_the_pace_since_a_task_resumed(clock, capsys):
    with console.progress_task("member 1", 10_000) as update:
        update(completed=4000)
        clock.seconds = 120
        update(completed=5000, description="member 1: loss 2.50")
        awaited(capsys, r"member 1: loss 2\.50, 5,000 of 10,000, about 10 min left\.\n")


def test_work_of_unknown_length_speaks_only_when_no_task_does(clock, capsys):
    with console.progress_task("task", 5), console.still_working("vocabulary"):
        assert "vocabulary" not in awaited(capsys, r"(task, 0 of 5\.\n){5}")
    with console.still_working("vocabulary"):
        clock.seconds = 7200
        awaited(capsys, r"vocabulary: still working, after 2\.0 h\.")


def test_compiling_is_announced_once(capsys, monkeypatch):
    monkeypatch.setattr(compiling, "_NOTICED_SECONDS", 0)
    with compiling.announce_compiling():
        for power in range(2, 5):
            jax.jit(lambda x, power=power: x**power + time.time())(1.0)
        assert awaited(capsys, "Compiling").count("Compiling") == 1
