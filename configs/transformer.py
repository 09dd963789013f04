"""One Transformer.

python -m jaxmt.main --config configs/transformer.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.transformer(preset)
