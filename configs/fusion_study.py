"""Tables 1 to 5 and figure 6 of Tan, Yin and Duan (2019), with a control for the extra training.

python -m jaxmt.main --config configs/fusion_study.py

About 2.6 hours of CPU time. docs/fusion.md has its table.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.settings import FusionStudy, Preset

METHODS = ("average", "weight", "concat", "gate")


def get_config(preset: Preset) -> FusionStudy:
    one = recipes.for_study(preset, recipes.fused(preset, "N-N", "concat"))
    return FusionStudy(
        **vars(replace(one, bleu="multi-bleu")),
        fusions=(
            *(f"N-1 {method}" for method in (*METHODS, "attention", "zoph")),
            *(f"N-N {method}" for method in (*METHODS, "garmash")),
            *(f"1-N {method}" for method in METHODS),
        ),
        ensembled=("N-1 attention", "N-N concat", "1-N weight"),  # the paper's best of each
    )
