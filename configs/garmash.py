"""Garmash and Monz (2016). Two whole translators; a gate mixes their output distributions.

python -m jaxmt.main --config configs/garmash.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-N", "garmash")
