"""Full substitution: each character's embedding starts as its bitmap.

python -m jaxmt.main --config configs/glyph_full.py

About five minutes of one core, for a BLEU near 19.
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.rnnsearch(preset, "full")
