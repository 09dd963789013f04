"""N-1 weight. Two encoders, one decoder; their contexts are mixed by learned weights.

python -m jaxmt.main --config configs/n1_weight.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-1", "weight")
