"""Reasons to leave the steps and save: the clock, Ctrl-C and SIGTERM."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from jaxmt.console import notice

_SIGNALS = signal.SIGINT, signal.SIGTERM
_received: list[int] = []


class Request(IntEnum):
    """What one host asks all hosts to do. The step passes on the highest request."""

    GO_ON = 0
    SAVE = 1
    STOP = 2


class Stopped(SystemExit):
    """Ends the process as the signal would have, once the checkpoint is safe."""

    def __init__(self) -> None:
        super().__init__(128 + (_received[0] if _received else signal.SIGTERM))


def is_signalled() -> bool:
    return bool(_received)


@contextmanager
def deferred_signals() -> Iterator[None]:
    """Note a signal and go on, so that training can save. A second Ctrl-C does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(number: int, frame: object) -> None:
        _received.append(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.write(2, b"Stopping after a checkpoint. Ctrl-C stops at once.\n")

    earlier = [signal.signal(number, note) for number in _SIGNALS]
    try:
        yield
        if _received:
            raise Stopped
    except Stopped:
        notice("Stopped. The same command resumes.")
        raise
    finally:
        _received.clear()
        for number, handler in zip(_SIGNALS, earlier, strict=True):
            signal.signal(number, handler)
