"""Process-wide care of JAX's compiled programs."""

import gc
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
from jax._src import compilation_cache

from jaxmt.io.cache import cache_folder
from jaxmt.runtime.cores import cores
from jaxmt.runtime.hardware import this_device
from jaxmt.runtime.hosts import this_host

_MAPS, _CPUS = Path("/proc/self/maps"), Path("/proc/cpuinfo")
_MANY_MAPS = 25_000  # Linux allows a process 65,530, and one network's programs take some 9,000
_CACHE_BYTES = 2 << 30
_read_program = compilation_cache.get_executable_and_time


def enable_compile_cache() -> None:
    """Keep compiled programs between runs, in jaxmt's cache unless the user has chosen a folder."""
    # Only the first host would find a program cached, and the others would wait for its tuning.
    if this_device().shares_autotuning and this_host().total > 1:
        return
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        _prune(folder := cache_folder() / "compiled")
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    compilation_cache.get_executable_and_time = _read_or_discard  # type: ignore[assignment]


def _prune(folder: Path) -> None:
    """Delete the programs that were used longest ago, down to the cache's limit.

    JAX's own limit reads every entry at each write, and fails on those written without it.
    """
    with suppress(FileNotFoundError):  # another process is pruning
        entries, size = [(path.stat(), path) for path in folder.glob("*-cache")], 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_atime):
            if (size := size + status.st_size) > _CACHE_BYTES:
                path.unlink()


def _read_or_discard(cache_key: str, *arguments: Any, **options: Any) -> Any:
    """Read a cached program, or delete a damaged one, which JAX would warn of and never replace."""
    try:
        return _read_program(cache_key, *arguments, **options)
    except Exception:  # each compression library and back end has errors of its own
        folder = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
        Path(folder, f"{cache_key}-cache").unlink()
        return None, None


def describe_machine() -> list[str | int]:
    """List what a model's speed, and its rounding, depend on."""
    text = _CPUS.read_text() if _CPUS.exists() else ""
    processor = re.findall(r"model name\s*: (.*)", text) or [platform.machine()]
    return [jax.devices()[0].device_kind, jax.device_count(), processor[0], cores()]


def make_room_for_programs() -> None:
    """Unload compiled programs before a study of many networks runs out of memory maps."""
    if _MAPS.exists() and _MAPS.read_bytes().count(b"\n") > _MANY_MAPS:
        jax.clear_caches()
    gc.collect()
