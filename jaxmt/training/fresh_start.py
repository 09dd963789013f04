"""A model before it trains, fitted to its corpus in all but its weights."""

from dataclasses import replace

import numpy as np

from jaxmt.config.architecture import Architecture
from jaxmt.config.settings import DecodeConfig, TrainConfig
from jaxmt.data.preparation import fit_length_cap, fit_source_limit
from jaxmt.data.sequences import Pairs
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline

_OUTPUT_GAIN = {"lstm": 4}  # its features are small at first; the others' are not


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
    output = {"kernel": _OUTPUT_GAIN.get(architecture.kind, 1) * output["kernel"], "bias": prior}
    return replace(model, params=model.params | {"output": output})


def widened(model: Model, pairs: Pairs) -> Model:
    """The model, allowing lines as long as this corpus has. An imported one keeps its own rules."""
    if model.source_limit is None:
        return model
    slope = max(model.decode.max_len_a or 0, fit_length_cap(pairs)[0])
    limit = max(model.source_limit, fit_source_limit(pairs))
    return replace(model, decode=replace(model.decode, max_len_a=slope), source_limit=limit)
