"""N-1 average. Two encoders, one decoder; their contexts are averaged.

python -m jaxmt.main --config configs/n1_average.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-1", "average")
