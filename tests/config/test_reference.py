from dataclasses import dataclass

import pytest

from jaxmt.config.loading import load_config, override
from jaxmt.config.reference import meanings, resolved, settings_page
from tests.conftest import ROOT


@dataclass
class Base:
    plain: str = "# no comment"
    beside: int = 1  # at the end
    # Two lines
    # above.
    above: int = 2


@dataclass
class Derived(Base):
    # Above,
    both: int = 3  # and beside


def test_a_meaning_is_the_comment_above_or_beside_its_field():
    assert meanings(Derived) == {
        "plain": "",
        "beside": "At the end",
        "above": "Two lines above",
        "both": "Above, and beside",
    }


def test_the_manuals_page_is_current_and_explains_every_setting():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    assert page == settings_page() + "\n", "run python -m jaxmt.config.reference > docs/settings.md"
    assert [row for row in page.splitlines() if "|  (" in row or row.endswith("|  |")] == []


@pytest.mark.parametrize("name", ["mixed_study", "glyph_study", "translit_en_zh"])
def test_the_resolved_settings_read_back_as_the_same_config(name):
    _, config = load_config(name)
    shown = [f"{key}={value}" for key, value, _ in resolved(config) if not key.endswith(".kind")]
    assert override(config, shown) == config
