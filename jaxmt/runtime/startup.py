"""Process-wide care of JAX: its compiled programs, and its memory."""

import ctypes
import gc
import platform
from pathlib import Path

import jax
from platformdirs import user_cache_path

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_MAPS = Path("/proc/self/maps")
_MANY_MAPS = 25_000  # Linux allows a process 65,530, and one network's programs take some 9,000


def enable_compile_cache() -> None:
    """Keep executables between runs, unless the user has chosen a folder for them already."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(user_cache_path("jaxmt") / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def make_room_for_programs() -> None:
    """Unload compiled programs before a study of many networks runs out of memory maps."""
    if _MAPS.exists() and _MAPS.read_bytes().count(b"\n") > _MANY_MAPS:
        jax.clear_caches()
    gc.collect()


def keep_freed_memory() -> None:
    """Stop glibc from returning a step's scratch memory, only to fault it in at the next step."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1):
            ctypes.CDLL(None).mallopt(option, value)
