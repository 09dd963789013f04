"""Partial substitution: each character's embedding starts as noise and then its bitmap.

python -m jaxmt.main --config configs/glyph_partial.py

About five minutes of one core, for a BLEU near 19.
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.rnnsearch(preset, "partial")
