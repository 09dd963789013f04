"""Lines are independent, and the compiled kernels release the GIL, so threads share the work."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")

THREADS = 2  # more would wait for the GIL
_CHUNK = 32


def threaded_map(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    calls = list(zip(*arguments, strict=True))
    chunks = [calls[start : start + _CHUNK] for start in range(0, len(calls), _CHUNK)]
    with ThreadPoolExecutor(THREADS) as threads:
        return list(chain(*threads.map(lambda chunk: list(starmap(function, chunk)), chunks)))
