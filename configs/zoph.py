"""Zoph and Knight (2016). Two encoders; one layer joins the decoder's state and both contexts.

python -m jaxmt.main --config configs/zoph.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-1", "zoph")
