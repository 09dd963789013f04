"""1-N weight. One encoder, two decoders; their attentional states are mixed by learned weights.

python -m jaxmt.main --config configs/1n_weight.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "1-N", "weight")
