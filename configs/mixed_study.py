"""The mixed fusion beside its members, their equally trained controls, and a like fusion.

python -m jaxmt.main --config configs/mixed_study.py
"""

from jaxmt.config import recipes
from jaxmt.config.settings import FusionStudy, Preset


def get_config(preset: Preset) -> FusionStudy:
    return FusionStudy(**vars(recipes.mixed(preset)), fusions=("N-N concat",))
