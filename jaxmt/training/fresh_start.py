"""A new model, fitted to a corpus in all but its weights."""

from dataclasses import replace

import numpy as np

from jaxmt.config.architecture import Architecture
from jaxmt.config.settings import DecodeConfig, TrainConfig
from jaxmt.data.preparation import fit_length_cap, fit_source_limit
from jaxmt.data.sequences import Pairs
from jaxmt.inference.model import Model
from jaxmt.text.pipeline import Pipeline

_OUTPUT_GAIN = 4


def fresh_model(
    architecture: Architecture,
    source: Pipeline,
    target: Pipeline,
    pairs: Pairs,
    config: TrainConfig,
) -> Model:
    a, b = fit_length_cap(pairs)
    decode = DecodeConfig(max_len_a=a, max_len_b=b)
    blank = Model(architecture, (source,), target, decode, fit_source_limit(pairs))
    model = blank.initialized(config.seed)
    if config.init == "fairseq" or "output" not in model.params:
        return model
    # Otherwise the first updates saturate the decoder's tanh just to express word frequencies.
    output = model.params["output"]
    counts = pairs.target.counts(len(output["bias"])) + 1
    prior = np.log(counts / counts.sum()).astype(np.float32)
    output = {"kernel": _OUTPUT_GAIN * output["kernel"], "bias": prior}
    return replace(model, params=model.params | {"output": output})
