"""RNNSearch on jieba's words.

python -m jaxmt.main --config configs/rnnsearch_word.py

About five minutes of one core, for a BLEU near 20.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset, TextConfig


def get_config(preset: Preset) -> Experiment:
    return replace(recipes.rnnsearch(preset), source=TextConfig("words", vocabulary_size=30000))
