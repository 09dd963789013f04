"""Full substitution: each character's embedding starts as its bitmap.

python -m jaxmt.main --config configs/glyph_full.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.rnnsearch(preset, "full")
