"""N-1 gate. Two encoders, one decoder; their contexts are mixed by a gate.

python -m jaxmt.main --config configs/n1_gate.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-1", "gate")
