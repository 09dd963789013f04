"""N-1 attention. Two encoders, one decoder; their contexts are mixed by attention.

python -m jaxmt.main --config configs/n1_attention.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-1", "attention")
