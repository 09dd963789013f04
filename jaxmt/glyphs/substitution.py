"""Full and partial substitution: a source embedding that starts as its tokens' bitmaps."""

import numpy as np

from jaxmt.config.settings import GlyphConfig
from jaxmt.glyphs.table import GlyphTable


def substituted(
    embedding: np.ndarray, glyphs: GlyphTable, config: GlyphConfig, seed: int
) -> np.ndarray:
    """`embedding`, where each token that has a bitmap is normal noise and then that bitmap.

    Full substitution has more dots than room, so it takes the first ones and leaves no noise.
    """
    tokens, dim = np.flatnonzero(glyphs.present), embedding.shape[1]
    dots = glyphs.rows[tokens, :dim]
    if config.centered:
        dots -= dots.mean(0)
    shape = len(tokens), dim - dots.shape[1]
    noise = np.random.default_rng(seed).normal(0, embedding.std(), shape)
    result = embedding.copy()
    result[tokens] = np.hstack([noise, config.scale * dots])
    return result
