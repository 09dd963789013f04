"""One attentional LSTM: the first member of every fusion but nn_concat.

python -m jaxmt.main --config configs/baseline.py

A few minutes on two cores, for 21 uncased BLEU on the Tatoeba sample.
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    return recipes.baseline(preset)
