"""English names into Chinese: the statistical systems of Gao and Duan, combined.

python -m jaxmt.main --config configs/translit_en_zh.py

About a quarter of an hour of one core, for an accuracy near 0.75.
"""

from jaxmt.config.settings import Preset
from jaxmt.config.transliteration import Transliteration, recipe


def get_config(preset: Preset) -> Transliteration:
    return recipe(preset, source="en", target="zh")
