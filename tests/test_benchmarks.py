import pkgutil
from importlib import import_module

import pytest

import benchmarks
from benchmarks.__main__ import SUITES
from benchmarks.measure import Measurement, Row
from benchmarks.report import write_report


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(benchmarks.__path__)])
def test_a_module_imports_and_is_listed_if_it_is_a_suite(name):
    assert hasattr(import_module(f"benchmarks.{name}"), "rows") == (name in SUITES)


@pytest.mark.parametrize(("unit", "ratio"), [("s", 4), ("lines/s", 0.25)])
def test_a_ratio_above_one_means_faster_than_the_peer(unit, ratio):
    assert Row("work", unit, Measurement(2), "peer", Measurement(8)).ratio == ratio


def test_a_part_that_is_run_again_replaces_only_its_own_rows_and_its_failure(tmp_path):
    first = [Row("kept", "s", Measurement(1)), Row("again", "s", Measurement(2))]
    write_report(tmp_path, "gpu", [*first, Row.failure("part", ValueError("no"))], ["gpu"], ())
    write_report(tmp_path, "gpu", [Row("again", "s", Measurement(3))], ["gpu"], ["part"])
    rows = (tmp_path / "speed.md").read_text().splitlines()[2:]
    assert [row.split(" | ")[:2] for row in rows] == [["| kept", "1 s"], ["| again", "3 s"]]
