"""A Transformer on WMT17 Chinese-English: 25 million pairs, so use `:base` on GPUs or a pod.

python -m jaxmt.main --config configs/wmt17.py:base

tensorflow-datasets downloads most of the corpus, and names the parts that need a registration.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    config = recipes.transformer("paper" if preset == "base" else preset)
    if preset == "smoke":
        return config
    data = replace(config.data, corpus="tfds:wmt17_translate/zh-en", placeholders=preset != "paper")
    steps = 3000 if preset == "default" else config.train.max_steps
    train = replace(config.train, max_steps=steps, validate_every=1000)
    return replace(config, data=data, train=train, bleu="cased")
