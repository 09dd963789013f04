"""Caches on disk, which jaxmt does without where it cannot write them."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Give jaxmt's cache folder, or where that cannot be written, one for this process alone."""
    folder = user_cache_path("jaxmt")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return _temporary_folder()
    return folder


def cached_njit(**options: Any) -> Callable[[Any], Any]:
    """Numba's `njit`, which keeps the machine code on disk if it finds a folder to write."""
    from numba import njit  # slow to import

    def decorate(function: Any) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate


@cache
def _temporary_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="jaxmt-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
