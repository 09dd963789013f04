"""N-N concat of unlike members: a subword LSTM, and a character Transformer with glyphs.

python -m jaxmt.main --config configs/nn_mixed.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.mixed(preset)
