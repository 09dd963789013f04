"""The mixed fusion beside its members, their equally trained controls, and a like fusion.

python -m jaxmt.main --config configs/mixed_study.py

About an hour of one core. docs/fusion.md has the table.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.settings import FusionStudy, Preset


def get_config(preset: Preset) -> FusionStudy:
    one = recipes.for_study(preset, replace(recipes.mixed(preset), bleu="multi-bleu"))
    return FusionStudy(**vars(one), fusions=("N-N concat",))
