"""Process-wide care of JAX's compiled programs."""

import gc
from pathlib import Path

import jax
from platformdirs import user_cache_path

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
