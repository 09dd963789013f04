"""RNNSearch on characters: the baseline of the glyph features.

python -m jaxmt.main --config configs/rnnsearch_char.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.rnnsearch(preset)
