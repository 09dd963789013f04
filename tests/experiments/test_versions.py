import pytest

from jaxmt.experiments.stages import VERSIONS
from tests import golden

SLOW = {"translate", "train", "fuse", "evaluate", "names"}


@pytest.mark.parametrize("kind", VERSIONS)
def test_every_kind_of_stage_has_a_record_of_its_version(kind):
    assert golden.recorded(kind)["version"] == VERSIONS[kind], f"run python -m tests.golden {kind}"


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.slow] * (kind in SLOW)) for kind in VERSIONS]
)
def test_a_stage_gives_the_result_that_is_recorded_for_its_version(kind, tmp_path):
    old, new = golden.recorded(kind), golden.record(kind, tmp_path)
    assert golden.unchanged(old, new), f"raise VERSIONS[{kind!r}], then python -m tests.golden"


def test_a_record_allows_rounding_and_new_settings_but_no_other_change():
    def record(loss=2.0, text="a", **defaults):
        return {"result": {"losses": [loss], "text": text}, "defaults": {"x": "1"} | defaults}

    assert golden.unchanged(record(), record(loss=2.00001, y="0"))
    for changed in record(loss=2.01), record(text="b"), record(x="2"):
        assert not golden.unchanged(record(), changed)
