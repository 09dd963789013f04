import numpy as np
import pytest

from jaxmt.models.dropout import Dropout


def dropped(rate, name="here"):
    dropout = Dropout(np.arange(60, dtype=np.uint32), np.float32(rate)).over_time(50)
    return np.asarray(dropout.drop(np.ones((50, 60, 70), np.float32), name))


@pytest.mark.parametrize("rate", [0, 0.1, 0.6])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    values = dropped(rate)
    assert np.mean(values == 0) == pytest.approx(rate, abs=0.005)
    assert values.mean() == pytest.approx(1, abs=0.01)


def test_masks_are_uncorrelated_across_steps_rows_units_and_places():
    mask = dropped(0.5)
    for other in [*(np.roll(mask, 1, axis) for axis in range(3)), dropped(0.5, "elsewhere")]:
        assert abs(np.corrcoef(mask.ravel(), other.ravel())[0, 1]) < 0.01
