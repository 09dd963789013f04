"""Notices and progress bars. They go to standard error, since standard output holds results."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Event, Lock, Thread
from typing import Any

from rich import progress
from rich.console import Console

LOG_SECONDS = 60  # between the lines of progress, where standard error is no terminal
_NAMED_LINES = 20

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_bars = progress.Progress(
    progress.TextColumn("{task.description}", markup=False),
    progress.BarColumn(),
    progress.MofNCompleteColumn(),
    progress.TimeRemainingColumn(),
    console=console,
    transient=True,
    redirect_stdout=False,
    disable=not console.is_terminal,
)
_changing_bars = Lock()


def notice(message: str) -> None:
    console.print(message)


def notice_lines(message: str, lines: Sequence[int]) -> None:
    """A notice about some lines, which names the first of them. With none, it says nothing."""
    if lines:
        more = f" and {len(lines) - _NAMED_LINES:,} more" if len(lines) > _NAMED_LINES else ""
        notice(f"{message}: line {', '.join(map(str, lines[:_NAMED_LINES]))}{more}.")


@cache
def notice_once(message: str) -> None:
    """A notice that is not repeated, for a file that is read several times."""
    notice(message)


@contextmanager
def progress_task(description: str, total: int) -> Iterator[Callable[..., None]]:
    """Show progress, and yield a function that updates its `completed` or `description`.

    On a terminal it is a bar that vanishes when done, and each thread's has a line of its own.
    In a log it is a line every minute.
    """
    with _changing_bars:
        task = _bars.add_task(description, total=total)
        _bars.start()
    pace = _Pace(description, total)

    def update(**changes: Any) -> None:
        _bars.update(task, **changes)
        pace.update(**changes)

    try:
        with _logging_every_minute(pace.line):
            yield update
    finally:
        with _changing_bars:
            _bars.remove_task(task)
            if not _bars.tasks:
                _bars.stop()


def still_working(description: str) -> AbstractContextManager[None]:
    """Tell a log every minute that work of unknown length goes on, unless a task reports it."""
    started = time.monotonic()

    def line() -> str:
        elapsed = rough_duration(time.monotonic() - started)
        return "" if _bars.tasks else f"{description}: still working, after {elapsed}."

    return _logging_every_minute(line)


def rough_duration(seconds: float) -> str:
    """Such as "40 s", "12 min" or "3.5 h"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@dataclass
class _Pace:
    """A task's progress. Its rate counts from the first update, since it may have been resumed."""

    description: str
    total: int
    first: tuple[float, int] | None = None  # the time, and what was completed by then
    last: tuple[float, int] = (0, 0)

    def update(self, completed: int | None = None, description: str | None = None) -> None:
        self.description = description or self.description
        if completed is not None and (not self.first or completed != self.last[1]):
            self.last = time.monotonic(), completed
            self.first = self.first or self.last

    def line(self) -> str:
        (started, skipped), (updated, done) = self.first or self.last, self.last
        line = f"{self.description}, {done:,} of {self.total:,}"
        if done <= skipped:
            return f"{line}."
        end = updated + (self.total - done) * (updated - started) / (done - skipped)
        return f"{line}, about {rough_duration(max(end - time.monotonic(), 0))} left."


@contextmanager
def _logging_every_minute(line: Callable[[], str]) -> Iterator[None]:
    finished = Event()

    def log() -> None:
        while not finished.wait(LOG_SECONDS):
            if text := line():
                notice(text)

    if not console.is_terminal:
        Thread(target=log, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
