"""1-N concat. One encoder, two decoders; their attentional states are concatenated and compressed.

python -m jaxmt.main --config configs/1n_concat.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "1-N", "concat")
