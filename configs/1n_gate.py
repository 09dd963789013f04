"""1-N gate. One encoder, two decoders; their attentional states are mixed by a gate.

python -m jaxmt.main --config configs/1n_gate.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "1-N", "gate")
