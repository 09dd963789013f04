"""A `map` over threads, for compiled kernels, which release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")

THREADS = 2  # more would wait for the GIL


def threaded_map(
    function: Callable[..., Result], *arguments: Iterable[Any], chunk: int = 32
) -> list[Result]:
    calls = list(zip(*arguments, strict=True))
    chunks = [calls[start : start + chunk] for start in range(0, len(calls), chunk)]
    if len(chunks) < 2:
        return list(starmap(function, calls))
    with ThreadPoolExecutor(THREADS) as threads:
        return list(chain(*threads.map(lambda each: list(starmap(function, each)), chunks)))
