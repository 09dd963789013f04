"""A bitmap for each entry of a vocabulary."""

import hashlib
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmt.config.settings import GlyphConfig
from jaxmt.errors import UserError
from jaxmt.glyphs.bitmaps import render
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import PLACEHOLDERS, SPECIALS

_PAPER_SIZE, _PAPER_DIM = 16, 620
# White space, placeholders, and SentencePiece's word mark and byte pieces.
_NOT_WRITTEN = re.compile(rf"[\s▁{''.join(PLACEHOLDERS)}]|^<0x[0-9A-F]{{2}}>$")


class GlyphTable(NamedTuple):
    """The bitmaps of a source vocabulary, by token id."""

    bitmaps: np.ndarray  # [vocabulary, size, size]; a longer token's is the mean of its characters'
    present: np.ndarray  # [vocabulary]: whether the token has any
    missing: str  # the characters that the font lacks

    @classmethod
    def of(cls, source: Pipeline, config: GlyphConfig, dim: int, seed: int) -> "GlyphTable":
        """The table for an embedding of width `dim`. The seed only shuffles."""
        size = bitmap_size(config, dim)
        tokens = [""] * len(SPECIALS) + [_NOT_WRITTEN.sub("", token) for token in source.entries]
        characters = sorted(set("".join(tokens)))
        drawn = render(characters, size, config.font)
        if 2 * len(drawn) < len(characters):
            raise UserError(
                f"The font has only {len(drawn):,} of the source's {len(characters):,} "
                "characters; name another in glyphs.font."
            )
        if config.shuffled:
            ring = np.random.default_rng(seed).permutation(list(drawn))
            drawn = {own: drawn[other] for own, other in zip(ring, np.roll(ring, 1), strict=True)}
        bitmaps = np.zeros((len(tokens), size, size), np.float32)
        present = np.zeros(len(tokens), bool)
        for index, token in enumerate(tokens):
            if own := [drawn[character] for character in token if character in drawn]:
                bitmaps[index], present[index] = np.mean(own, axis=0), True
        return cls(bitmaps, present, "".join(c for c in characters if c not in drawn))

    @property
    def rows(self) -> np.ndarray:
        """Each bitmap as one vector, row after row."""
        return self.bitmaps.reshape(len(self.bitmaps), -1)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.bitmaps.tobytes() + self.present.tobytes()).hexdigest()

    def save(self, path: Path) -> None:
        np.savez_compressed(path, bitmaps=self.bitmaps, present=self.present, missing=self.missing)


def bitmap_size(config: GlyphConfig, dim: int) -> int:
    """The paper's 25 and 16 at its width of 620, and what fits in the same way at others."""
    fitted = {
        "full": math.isqrt(dim - 1) + 1,
        "partial": max(1, min(_PAPER_SIZE, math.isqrt(dim * _PAPER_SIZE**2 // _PAPER_DIM))),
    }
    size = config.size or fitted.get(config.method, _PAPER_SIZE)
    if (config.method == "full" and size**2 < dim) or (
        config.method == "partial" and size**2 > dim
    ):
        raise UserError(
            f"glyphs.size={size} gives {size**2} dots, which {config.method} substitution cannot "
            f"fit to an embedding of {dim}; try {fitted[config.method]}."
        )
    return size
