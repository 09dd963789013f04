"""RNNSearch on characters: the baseline of the glyph features.

python -m jaxmt.main --config configs/rnnsearch_char.py

About five minutes of one core, for a BLEU near 19.
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.rnnsearch(preset)
