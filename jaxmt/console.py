"""Notices and progress bars. They go to standard error, since standard output holds results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich import progress
from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def notice(message: str) -> None:
    console.print(message)


def progress_bar() -> progress.Progress:
    """A bar that shows only on a terminal and vanishes when done."""
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


@contextmanager
def progress_task(description: str, total: int) -> Iterator[Callable[..., None]]:
    """A function that updates a bar, with `completed` or `description`. Threads get a line each."""
    with progress_bar() as bar:
        yield partial(bar.update, bar.add_task(description, total=total))
