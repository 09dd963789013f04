"""From a checkpoint and its dictionaries to a model."""

from collections.abc import Container
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxmt.config.settings import DecodeConfig
from jaxmt.errors import UserError
from jaxmt.io.files import read_lines
from jaxmt.store.fairseq import lstm, transformer
from jaxmt.store.fairseq.weights import Options, Weights, check_weights
from jaxmt.store.model import Model
from jaxmt.store.torch_archive import read_torch_archive
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import is_chinese


def import_fairseq(
    checkpoint: Path, source_dict: Path, target_dict: Path, encoding: str | None = None
) -> Model:
    """A model that takes and gives tokenised text exactly as fairseq does."""
    weights, options = _contents(checkpoint)
    source = _pipeline(source_dict, weights, "encoder", encoding)
    target = _pipeline(target_dict, weights, "decoder", encoding)
    decode = DecodeConfig(max_len_a=2, max_len_b=10, print_unknown=True)
    try:
        family = _family(weights)
        config = family.architecture(weights, options)
        params = jax.tree.map(np.ascontiguousarray, family.params(weights, config))
        origin = {"imported_from": checkpoint.name}
        model = Model(config, (source,), target, decode, provenance=origin, params=params)
        check_weights(model, weights)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{checkpoint} is a variant that jaxmt lacks: {reason}.") from error
    return model


def _contents(checkpoint: Path) -> tuple[Weights, Options]:
    content = read_torch_archive(checkpoint)
    weights = content.get("model") if isinstance(content, dict) else None
    needed = {"encoder.embed_tokens.weight", "decoder.embed_tokens.weight"}
    if not (isinstance(weights, dict) and needed <= weights.keys() and _family(weights)):
        raise UserError(
            f"{checkpoint} is no checkpoint of fairseq's Transformer or LSTM with attention."
        )
    arrays = Weights({name: np.asarray(tensor, np.float32) for name, tensor in weights.items()})
    config = _fields(content.get("cfg"))
    options = _fields(config.get("model") or content.get("args"))
    # Later releases group the options of each side, as in `encoder.attention_heads`.
    for side in "encoder", "decoder":
        options |= {f"{side}_{key}": value for key, value in _fields(options.get(side)).items()}
    return arrays, options


def _fields(group: Any) -> dict[str, Any]:
    """The entries of a dict, an argparse namespace or an omegaconf config, as plain values."""
    entries = group if isinstance(group, dict) else getattr(group, "__dict__", {})
    entries = entries.get("_content", entries)
    if not isinstance(entries, dict):
        return {}
    return {key: getattr(value, "_val", value) for key, value in entries.items()}


def _family(weights: Container[str]) -> Any:
    return next((family for family in (lstm, transformer) if family.MARK in weights), None)


def _pipeline(path: Path, weights: Weights, side: str, encoding: str | None) -> Pipeline:
    entries = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        token, _, count = line.rstrip(" ").removesuffix(" #fairseq:overwrite").rpartition(" ")
        if line.strip() and not count.isdecimal():
            raise UserError(f"{path}, line {number}, is not a token and its count.")
        if line.strip():
            entries.append(token)
    chinese = is_chinese(entries)
    pipeline = Pipeline("zh" if chinese else "", "tokens", side == "encoder", (*entries,), chinese)
    rows = len(weights[f"{side}.embed_tokens.weight"])
    if len(pipeline.vocabulary) != rows:
        raise UserError(
            f"{path} gives {len(pipeline.vocabulary):,} tokens, specials included, "
            f"but the checkpoint's {side} has {rows:,}."
        )
    return pipeline
