"""A word when JAX compiles, since a run is otherwise silent for as long as that takes."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import jax

from jaxmt.console import LOG_SECONDS, notice

_EVENT = "/jax/core/compile/backend_compile_duration"  # its scalar marks the start
_NOTICED_SECONDS = 1


@contextmanager
def announce_compiling() -> Iterator[None]:
    """Say so when a program takes over a second to compile, but at most once a minute."""
    timers: dict[int, threading.Timer] = {}  # by the thread that compiles
    said = -math.inf

    def say() -> None:
        nonlocal said
        if time.monotonic() - said > LOG_SECONDS:
            said = time.monotonic()
            notice("Compiling. The programs are kept, so later runs start sooner.")

    def start(event: str, value: float, **_: str | int) -> None:
        if event == _EVENT:
            timer = timers[threading.get_ident()] = threading.Timer(_NOTICED_SECONDS, say)
            timer.daemon = True
            timer.start()

    def end(event: str, duration_secs: float, **_: str | int) -> None:
        if event == _EVENT and (timer := timers.pop(threading.get_ident(), None)):
            timer.cancel()

    jax.monitoring.register_scalar_listener(start)
    jax.monitoring.register_event_duration_secs_listener(end)
    try:
        yield
    finally:
        jax.monitoring.unregister_scalar_listener(start)
        jax.monitoring.unregister_event_duration_listener(end)
