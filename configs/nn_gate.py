"""N-N gate. Two whole translators; their attentional states are mixed by a gate.

python -m jaxmt.main --config configs/nn_gate.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-N", "gate")
