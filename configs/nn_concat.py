"""N-N concat. Two whole translators; their last states are concatenated and mixed.

python -m jaxmt.main --config configs/nn_concat.py

About eight minutes on two cores, for 27 uncased BLEU on the Tatoeba sample.
"""

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    # Transformers learn more in the time. The paper's members, and the quickest, are LSTMs.
    member = recipes.transformer(preset) if preset in ("default", "base") else None
    return recipes.fused(preset, "N-N", "concat", member)
