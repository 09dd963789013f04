import os
import subprocess
import sys
from functools import partial

import jax
import pytest

from jaxmt.runtime import startup


@pytest.mark.parametrize(("maps", "traces"), [(100, 1), (30_000, 2)])
def test_programs_are_unloaded_only_when_memory_maps_run_short(tmp_path, monkeypatch, maps, traces):
    (tmp_path / "maps").write_text("a map\n" * maps)
    monkeypatch.setattr(startup, "_MAPS", tmp_path / "maps")
    traced = []
    program = jax.jit(lambda x: traced.append(x) or x)

    program(1)
    startup.make_room_for_programs()
    program(1)

    assert len(traced) == traces


def test_a_damaged_cached_program_is_replaced_without_a_warning(tmp_path):
    script = "import jax; from jaxmt.runtime.startup import *; enable_compile_cache();"
    script += "print(jax.jit(lambda x: x + 1)(1))"
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    environment = os.environ | cache | {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    run = partial(
        subprocess.run, [sys.executable, "-c", script], capture_output=True, env=environment
    )
    run()
    [entry] = tmp_path.glob("*lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:20])

    result = run()

    assert (result.stdout, result.stderr) == (b"2\n", b"")
    assert entry.stat().st_size > 20
