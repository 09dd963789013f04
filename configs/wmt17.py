"""A Transformer on WMT17 Chinese-English: 16 million pairs, so use `:base` on GPUs or a pod.

python -m jaxmt.main --config configs/wmt17.py:base

tensorflow-datasets downloads News Commentary and the UN corpus; see docs/pods.md. A batch is 25,000
tokens over all devices, which suits up to eight. For more, raise train.batch_tokens in proportion.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.settings import Experiment, Preset


def get_config(preset: Preset) -> Experiment:
    config = recipes.transformer("paper" if preset == "base" else preset)
    if preset == "smoke":
        return config
    corpus = "tfds:wmt17_without_cwmt/zh-en"
    data = replace(config.data, corpus=corpus, placeholders=preset != "paper")
    steps = 3000 if preset == "default" else config.train.max_steps
    train = replace(config.train, max_steps=steps, validate_every=1000)
    return replace(config, data=data, train=train, budget=None, bleu="cased")
