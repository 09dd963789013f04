"""N-N average. Two whole translators; their attentional states are averaged.

python -m jaxmt.main --config configs/nn_average.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.fused(preset, "N-N", "average")
