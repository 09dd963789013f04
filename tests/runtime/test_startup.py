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
