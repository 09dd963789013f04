"""N-1 concat. Two encoders, one decoder; their contexts are concatenated and compressed.

python -m jaxmt.main --config configs/n1_concat.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-1", "concat")
