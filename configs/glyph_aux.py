"""Auxiliary learning: training also learns to draw each character from its embedding.

python -m jaxmt.main --config configs/glyph_aux.py

About five minutes of one core, for a BLEU near 20.
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.rnnsearch(preset, "auxiliary")
