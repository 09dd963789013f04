"""N-N weight. Two whole translators; their attentional states are mixed by learned weights.

python -m jaxmt.main --config configs/nn_weight.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-N", "weight")
