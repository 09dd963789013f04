"""Notices and progress bars. They go to standard error, since standard output holds results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from threading import Lock

from rich import progress
from rich.console import Console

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
    """Show a progress bar, and yield a function that updates its `completed` or `description`.

    A bar shows only on a terminal, and vanishes when done. Each thread's has a line of its own.
    """
    with _changing_bars:
        task = _bars.add_task(description, total=total)
        _bars.start()
    try:
        yield partial(_bars.update, task)
    finally:
        with _changing_bars:
            _bars.remove_task(task)
            if not _bars.tasks:
                _bars.stop()
