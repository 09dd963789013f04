"""Cai and Xiong's table, over seeds, with a shuffled control, rare characters and a probe.

python -m jaxmt.main --config configs/glyph_study.py

About an hour of one core. docs/glyphs.md has the table.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.settings import GlyphStudy, Preset


def get_config(preset: Preset) -> GlyphStudy:
    return GlyphStudy(**vars(replace(recipes.rnnsearch(preset), bleu="multi-bleu")))
