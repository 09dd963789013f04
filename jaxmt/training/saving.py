"""Writing checkpoints while training goes on."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

from jaxmt.runtime.hosts import on_first, this_host
from jaxmt.store.checkpoints import Checkpoint, save_checkpoint


class Saver:
    """Saves a run's checkpoints on a thread of the first host, one at a time, and calls `saved`.

    Every host makes the same calls. On leaving the context, the last checkpoint is on disk.
    """

    def __init__(self, run: Path, saved: Callable[[], None]) -> None:
        self._run, self._saved, self._thread = run, saved, ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._last = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._thread.shutdown()
        if not error:  # else the other hosts may be gone
            self.wait()

    def is_due(self, minutes: float) -> bool:
        """Whether it is time to save, or a save has failed, which the next one will report."""
        if self._writing and not self._writing.done():
            return False
        failed = self._writing and self._writing.exception()
        return bool(failed) or time.monotonic() - self._last > 60 * minutes

    def save(self, checkpoint: Checkpoint) -> None:
        def write() -> None:
            save_checkpoint(self._run, checkpoint)
            self._saved()
            self._last = time.monotonic()

        self.wait()
        self._last = time.monotonic()
        if this_host().number == 0:
            self._writing = self._thread.submit(write)

    def wait(self) -> None:
        """Wait for the checkpoint that is being written, and raise any error of that."""
        on_first(lambda: self._writing and self._writing.result())
