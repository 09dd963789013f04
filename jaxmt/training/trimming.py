"""Cutting a pretrained model's vocabulary down to what one pair of languages needs."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from jaxmt.config.architecture import TransformerConfig
from jaxmt.console import notice
from jaxmt.data.sequences import Pairs
from jaxmt.errors import UserError
from jaxmt.models.layers import padded_rows
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import HAN
from jaxmt.text.vocabulary import SPECIALS

# With these any text of the two languages can still be spelt, whatever the corpus lacked.
_ALWAYS_KEPT = re.compile(f"▁?(?:[{HAN}]+|[\0-\u024f\u2000-\u303f\uff00-\uffef])")


def trimmed(model: Model, pairs: Pairs) -> Model:
    """Keep the pieces that `pairs` use, all Chinese ones, and each Latin letter, digit and mark."""
    shape: Any = model.architecture
    if not (isinstance(shape, TransformerConfig) and shape.shared_embedding and shape.tied):
        raise UserError("trim_vocabulary needs a pretrained model with one shared table.")
    entries, size = model.target.entries, len(model.target.vocabulary)
    needed = pairs.sources[0].counts(size) + pairs.target.counts(size) > 0
    needed[: len(SPECIALS)] = needed[shape.forced_token or 0] = True
    needed[len(SPECIALS) :] |= [bool(_ALWAYS_KEPT.fullmatch(entry)) for entry in entries]
    rows = np.flatnonzero(needed)
    kept = tuple(model.target.vocabulary.tokens(rows[len(SPECIALS) :]))
    notice(f"Trimmed the vocabulary from {size:,} entries to {len(rows):,}.")

    def trim(pipeline: Pipeline) -> Pipeline:
        return replace(pipeline, entries=kept, trimmed=True)

    encoder = model.params["encoder"]
    encoder = encoder | {"embedding": {"table": padded_rows(encoder["embedding"]["table"][rows])}}
    forced = shape.forced_token and int(np.searchsorted(rows, shape.forced_token))
    return replace(
        model,
        architecture=replace(shape, forced_token=forced),
        decode=replace(model.decode, prefix=(forced,) if forced is not None else ()),
        sources=(trim(model.sources[0]),),
        target=trim(model.target),
        params=model.params | {"encoder": encoder, "bias": padded_rows(model.params["bias"][rows])},
    )
