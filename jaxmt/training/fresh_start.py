"""A model before it trains, fitted to its corpus in all but its weights."""

from dataclasses import replace

import numpy as np

from jaxmt.config.architecture import Architecture
from jaxmt.config.settings import DecodeConfig, TrainConfig
from jaxmt.data.preparation import fit_length_cap, fit_source_limit
from jaxmt.data.sequences import Pairs
from jaxmt.models.layers import padded_size
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline


def fresh_model(
    architecture: Architecture,
    source: Pipeline,
    target: Pipeline,
    pairs: Pairs,
    config: TrainConfig,
) -> Model:
    """A model with random weights, and length limits that suit the pairs."""
    a, b = fit_length_cap(pairs)
    decode = DecodeConfig(max_len_a=a, max_len_b=b)
    blank = Model(architecture, (source,), target, decode, fit_source_limit(pairs))
    model = blank.initialized(config.seed)
    if config.init == "fairseq":
        return model
    # Otherwise the first updates saturate the decoder's tanh just to express word frequencies.
    counts = pairs.target.counts(padded_size(len(target.vocabulary))) + 1
    log_prior = np.log(counts / counts.sum()).astype(np.float32)
    return replace(model, params=model.network().with_prior(model.params, log_prior))


def widened(model: Model, pairs: Pairs) -> Model:
    """The model, allowing lines as long as this corpus has. An imported one keeps its own rules."""
    if model.source_limit is None:
        return model
    limit = max(model.source_limit, fit_source_limit(pairs))
    if model.decode.max_len_a is None:  # a pretrained model, whose cap is absolute
        return replace(model, source_limit=limit)
    slope = max(model.decode.max_len_a, fit_length_cap(pairs)[0])
    return replace(model, decode=replace(model.decode, max_len_a=slope), source_limit=limit)
