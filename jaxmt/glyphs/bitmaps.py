"""Characters as dot matrices."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pylopdf_fonts_zh_cn
from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

from jaxmt.errors import UserError

_BASELINE = 0.88  # of the cell's height; a Han character then fills the cell


def render(characters: Iterable[str], size: int, font: str | None = None) -> dict[str, np.ndarray]:
    """The [size, size] bitmap, true where there is ink, of each character that the font has."""
    path = Path(font).expanduser() if font else pylopdf_fonts_zh_cn.sans_path()
    try:
        with TTFont(path, fontNumber=0, lazy=True) as tables:
            covered = set(tables.getBestCmap())
        face = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    except Exception as error:  # a damaged table can fail in any way
        fault = "is not a TrueType or OpenType font" if path.is_file() else "is not a file"
        raise UserError(f"glyphs.font names {path}, which {fault}.") from error

    def draw(character: str) -> np.ndarray:
        image = Image.new("1", (size, size))
        origin = 0, round(_BASELINE * size)
        ImageDraw.Draw(image).text(origin, character, fill=1, font=face, anchor="ls")
        return np.asarray(image)

    # A font draws the same box for every character that it lacks.
    return {character: draw(character) for character in characters if ord(character) in covered}
