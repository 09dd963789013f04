import os
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import jax
import pytest

from jaxmt.runtime import hosts, startup
from jaxmt.runtime.hardware import described
from tests.runtime.accelerators import NEW_GPU, TPU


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


@pytest.mark.parametrize(
    ("device", "total", "cached"), [(NEW_GPU, 1, True), (NEW_GPU, 2, False), (TPU, 2, True)]
)
def test_gpu_hosts_all_compile_and_other_runs_prune_the_cache(
    tmp_path, monkeypatch, device, total, cached
):
    settings = {}
    stand_in = SimpleNamespace(jax_compilation_cache_dir=None, update=settings.__setitem__)
    monkeypatch.setattr(startup, "jax", SimpleNamespace(config=stand_in))
    monkeypatch.setattr(startup, "this_device", lambda: described(device))
    monkeypatch.setattr(startup, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(startup, "_CACHE_BYTES", 25)
    monkeypatch.setattr(hosts, "_this", hosts.Host(0, total))
    (tmp_path / "compiled").mkdir()
    for used in 2, 1, 3:
        (path := tmp_path / f"compiled/{used}-cache").write_text("ten bytes.")
        os.utime(path, (used, 0))

    startup.enable_compile_cache()

    assert ("jax_compilation_cache_dir" in settings) == cached
    left = sorted(path.name[0] for path in tmp_path.glob("compiled/*"))
    assert left == (["2", "3"] if cached else ["1", "2", "3"])


@pytest.mark.parametrize(
    ("tasks", "visible", "expected"), [("2", "0,1", []), ("4", "0,1", [1]), ("4", "1", [])]
)
def test_a_slurm_task_takes_every_gpu_that_is_its_own(monkeypatch, tasks, visible, expected):
    slurm = {"JOB_ID": "1", "STEP_NODELIST": "a,b", "PROCID": "1", "LOCALID": "1", "NTASKS": tasks}
    for name, value in (slurm | {"STEP_NUM_NODES": "2"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    detect = jax._src.clusters.ClusterEnv.auto_detect_unset_distributed_params

    *_, taken = detect(None, None, None, hosts._local_device_ids(), "slurm", 1)

    assert taken == expected  # where none is named, JAX takes all
