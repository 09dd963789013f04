import numpy as np
import pylopdf_fonts_zh_cn
import pytest
from PIL import Image, ImageDraw, ImageFont

from jaxmt.config import recipes
from jaxmt.config.settings import GlyphConfig
from jaxmt.errors import UserError
from jaxmt.glyphs.bitmaps import render
from jaxmt.glyphs.substitution import substituted
from jaxmt.glyphs.table import GlyphTable
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import PLACEHOLDERS

LACKING = "\U00013000"  # an Egyptian hieroglyph
ENTRIES = ("一", "国", "▁一国", f"国{LACKING}", LACKING, "<0xE4>", PLACEHOLDERS[0], "丨", "湖")
SOURCE = Pipeline("zh", "subwords", True, ENTRIES)
ONE, COUNTRY = 4, 5


def table(dim=620, **settings):
    return GlyphTable.of(SOURCE, GlyphConfig(**settings), dim, seed=1)


def dots(character, size):
    image, font = Image.new("1", (size, size)), pylopdf_fonts_zh_cn.sans_path()
    face = ImageFont.truetype(font, size, layout_engine=ImageFont.Layout.BASIC)
    ImageDraw.Draw(image).text((0, round(0.88 * size)), character, 1, face, anchor="ls")
    return [int(image.getpixel((x, y)) > 0) for y in range(size) for x in range(size)]


@pytest.mark.parametrize("size", [8, 16, 25, 64])
def test_strokes_lie_the_right_way_and_fill_the_cell(size):
    across, down = render("一丨", size).values()
    assert across.any(0).mean() >= 0.75 > 0.3 > across.any(1).mean()
    assert down.any(1).mean() >= 0.75 > 0.3 > down.any(0).mean()


def test_a_longer_token_is_the_mean_of_its_characters_and_nothing_gets_the_fonts_box():
    glyphs = table(method="auxiliary")
    np.testing.assert_array_equal(glyphs.rows[6], np.mean([dots("一", 16), dots("国", 16)], 0))
    np.testing.assert_array_equal(glyphs.rows[7], dots("国", 16))
    assert np.flatnonzero(glyphs.present).tolist() == [4, 5, 6, 7, 11, 12]
    assert not glyphs.rows[~glyphs.present].any()
    assert glyphs.missing == LACKING


@pytest.mark.parametrize(("method", "size", "noise"), [("full", 25, 0), ("partial", 16, 364)])
def test_at_the_papers_width_an_embedding_starts_as_its_bitmap(method, size, noise):
    glyphs, start = table(method=method), np.random.default_rng(0).uniform(-0.1, 0.1, (128, 620))
    embedding = substituted(start, glyphs, recipes.rnnsearch("paper", method).glyphs, seed=1)

    np.testing.assert_array_equal(embedding[COUNTRY, noise:], dots("国", size)[: 620 - noise])
    assert np.flatnonzero((embedding != start).any(1)).tolist() == [4, 5, 6, 7, 11, 12]
    if noise:
        drawn = embedding[[ONE, COUNTRY], :noise]
        assert drawn.std() == pytest.approx(start.std(), rel=0.1)
        assert np.abs(drawn).max() > 0.1  # normal, where the start is uniform


@pytest.mark.parametrize(
    ("method", "dim", "size"), [("full", 256, 16), ("full", 257, 17), ("partial", 256, 10)]
)
def test_at_other_widths_the_bitmap_is_drawn_to_fit(method, dim, size):
    assert table(dim, method=method).bitmaps.shape[1:] == (size, size)


def test_the_control_deals_the_same_bitmaps_to_other_characters():
    single = [4, 5, 11, 12]
    own, dealt = (
        table(method="auxiliary", shuffled=s).rows[single].tolist() for s in (False, True)
    )
    assert own != dealt
    assert sorted(own) == sorted(dealt)


def test_a_named_font_is_used():
    serif = table(method="auxiliary", font=str(pylopdf_fonts_zh_cn.serif_path()))
    assert serif.rows[COUNTRY].any()
    assert serif.digest != table(method="auxiliary").digest


def test_bad_settings_are_refused():
    from matplotlib.font_manager import findfont

    for settings, message in [
        ({"font": "nowhere.ttf"}, "is not a file"),
        ({"font": __file__}, "is not a TrueType"),
        ({"font": findfont("DejaVu Sans")}, "has only 0 of"),
        ({"size": 16}, "try 25"),
    ]:
        with pytest.raises(UserError, match=message):
            table(method="full", **settings)
