"""One attentional LSTM: the first member of every fusion.

python -m jaxmt.main --config configs/baseline.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.baseline(preset)
