"""Cutting lines into batches of few shapes, and running those within each device's memory."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from jaxmt.errors import UserError
from jaxmt.runtime.cores import cores
from jaxmt.runtime.devices import is_out_of_memory, memory_pressure
from jaxmt.runtime.hardware import this_device
from jaxmt.runtime.hosts import gathered, this_host
from jaxmt.search.scorers import Scorer

Result = TypeVar("Result")

_SHORTEST = 16

_copies: dict[int, list[Scorer]] = {}  # of each living scorer, by its id
_turns: dict[jax.Device, Lock] = defaultdict(Lock)


class Shape(NamedTuple):
    """The size of a padded batch. Each is compiled once."""

    rows: int
    length: int
    halvings: int = 0  # that it took to fit the device

    def halved(self, times: int) -> "Shape":
        return Shape(max(1, self.rows >> times), self.length, self.halvings + times)


class _TooLargeError(MemoryError):
    """A program that XLA's analysis says would not fit, and so was not run."""

    def __init__(self, pressure: float) -> None:
        self.halvings = int(np.ceil(np.log2(pressure)))


def in_batches(
    work: Callable[[Scorer, np.ndarray, Shape], list[Result]],
    scorer: Scorer,
    lengths: np.ndarray,
    max_tokens: int,
    max_rows: int | None,
) -> list[Result]:
    """Do `work(scorer, lines, shape)` for each batch, and give the results in the lines' order.

    A batch that does not fit the device is halved until it does.
    """
    smaller: dict[Shape, Shape] = {}

    def fitted(scorer: Scorer, lines: np.ndarray, shape: Shape) -> list[Result]:
        if shape not in smaller:
            try:
                return work(scorer, lines, shape)
            except (jax.errors.JaxRuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if shape.rows == 1:
                    raise UserError(
                        f"A single line of {lengths[lines[0]]:,} tokens does not fit the device's "
                        "memory. Stop what else uses it, or take a smaller beam or fewer models."
                    ) from error
                smaller[shape] = shape.halved(getattr(error, "halvings", 1))
        shape = smaller[shape]
        return [each for part in _parts(lines, shape.rows) for each in fitted(scorer, part, shape)]

    # Hosts take the batches in turn, and so do their devices.
    host = this_host()
    batches = list(plan_batches(lengths, max_tokens, max_rows))[host.number :: host.total]
    copies = _on_devices(scorer, len(batches))
    results: dict[int, Result] = {}
    # Threads overlap one shape's compiling, and the host's work, with another batch's run.
    with ThreadPoolExecutor(min(3 + len(copies), cores())) as pool:
        done = pool.map(lambda batch, copy: fitted(copy, *batch), batches, cycle(copies))
        for (lines, _), found in zip(batches, done, strict=True):
            results.update(zip(lines.tolist(), found, strict=True))
    results = {line: found for share in gathered(results) for line, found in share.items()}
    return [results[line] for line in range(len(lengths))]


def run_within_memory(
    program: Any, scorer: Scorer, sources: tuple[np.ndarray, ...], *arguments: Any, **options: Any
) -> Any:
    """Run a jitted function for `in_batches`, and fetch its result.

    Where memory is limited, a device runs one at a time, and none that would not fit.
    """
    arguments = scorer, sources, *arguments
    if this_device().memory is None:
        return jax.device_get(program(*arguments, **options))
    [device] = jax.tree.leaves(scorer)[0].devices()
    compiled = program.lower(*arguments, **options).compile() if len(sources[0]) > 1 else None
    with _turns[device]:
        if compiled and (pressure := memory_pressure(compiled, device)) > 1:
            raise _TooLargeError(pressure)
        return jax.device_get(program(*arguments, **options))


def plan_batches(
    lengths: np.ndarray, max_tokens: int, max_rows: int | None
) -> Iterator[tuple[np.ndarray, Shape]]:
    """Group lines of like length, longest first so that a batch's last lanes finish together."""
    waiting = np.argsort(-lengths, kind="stable")
    padded = padded_length(lengths[waiting])
    while len(waiting):
        length = int(padded[0])
        most_rows = min(max(1, max_tokens // length), max_rows or max_tokens)
        # If the next shorter lines fit in the same batch, that saves compiling their shape.
        alike, nearly = int(np.sum(padded == length)), int(np.sum(padded >= length // 2))
        count = nearly if nearly <= most_rows else alike
        lines, waiting, padded = waiting[:count], waiting[count:], padded[count:]
        rows = min(int(next_power(count, this_device().row_ratio)), most_rows)
        yield from ((part, Shape(rows, length)) for part in _parts(lines, rows))


def padded_length(length: np.ndarray) -> np.ndarray:
    return np.maximum(_SHORTEST, next_power(length, 2))


def next_power(at_least: np.ndarray | int, base: int) -> np.ndarray:
    """Round up to a power of `base`, which is itself a power of two."""
    return base ** np.ceil(np.log2(at_least) / np.log2(base)).astype(int)


def _parts(lines: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    return (lines[start : start + rows] for start in range(0, len(lines), rows))


def _on_devices(scorer: Scorer, count: int) -> list[Scorer]:
    """Copy the scorer to up to `count` devices, once for as long as it lives."""
    if id(scorer) not in _copies:
        weakref.finalize(scorer, _copies.pop, id(scorer), None)
    copies = _copies.get(id(scorer), [])
    missing = jax.local_devices()[len(copies) : count]
    copies = _copies[id(scorer)] = [*copies, *(jax.device_put(scorer, each) for each in missing)]
    return copies
