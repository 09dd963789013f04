"""From a folder in Hugging Face's layout to a model: its shape, weights and search settings."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxmt.config.architecture import TransformerConfig
from jaxmt.config.loading import checked
from jaxmt.config.settings import MAX_TOKENS, DecodeConfig
from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.models.layers import padded_rows
from jaxmt.store.fairseq import transformer
from jaxmt.store.fairseq.weights import Weights, check_weights
from jaxmt.store.huggingface.files import Settings, read_settings, read_weights
from jaxmt.store.huggingface.tokenizers import Side, read_tokenizers
from jaxmt.store.model import Model
from jaxmt.text.vocabulary import SPECIALS

# What `config.json` does not say, by its `model_type`. NLLB is of the type m2m_100.
_FAMILIES: dict[str, Settings] = {
    "marian": {"norm": "post", "positions": "marian"},
    "m2m_100": {"norm": "pre", "positions": "fairseq"},
    "mbart": {"norm": "pre", "positions": "learned", "embedding_norm": True},
    "bart": {"norm": "post", "positions": "learned", "embedding_norm": True},
}
_ACTIVATIONS = {"silu": "swish", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}
_POSITION_OFFSET = 2  # BART's tables of positions begin with two unused rows
_ABSENT = -100  # the bias of a special that the model lacks; label smoothing needs it finite
_SOURCE_LIMIT = 128  # these models learnt from sentences, and leave out parts of longer text
# Search settings that we lack, with the values at which they do nothing.
_UNSUPPORTED = {
    "repetition_penalty": 1,
    "encoder_repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "do_sample": False,
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
    "sequence_bias": [],
}


def read_config(folder: Path, name: str) -> Settings:
    config = read_settings(folder / "config.json")
    if (family := config.get("model_type")) not in _FAMILIES:
        raise UserError(
            f"{name} is of the type {family!r}; jaxmt runs Marian, M2M100, NLLB, mBART and BART."
        )
    return config


def convert(folder: Path, name: str) -> Model:
    """The model, for no languages in particular. `name` is what the user called it."""
    config = read_config(folder, name)
    # transformers reads the search settings from one file or the other, never from both.
    generation = read_settings(folder / "generation_config.json") or config
    weights = read_weights(folder, name)
    try:
        tables = _pop_tables(weights)
        source, target = read_tokenizers(folder, config, len(tables[0]), len(tables[1]))
        architecture = _architecture(config, generation, tables, source, target)
        model = Model(
            architecture,
            (source.pipeline,),
            target.pipeline,
            _decode(generation, config),
            source_limit=min(_SOURCE_LIMIT, config["max_position_embeddings"] // 2),
            provenance={"imported_from": name, "license": _license(folder)},
            params=_params(weights, architecture, generation, tables, source, target),
        )
        check_weights(model, weights)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        if isinstance(error, UserError):
            raise
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{name} is a variant that jaxmt lacks: {reason}.") from error
    ignored = [key for key, idle in _UNSUPPORTED.items() if generation.get(key) not in (None, idle)]
    if any(ids != [config["pad_token_id"]] for ids in generation.get("bad_words_ids") or []):
        ignored.append("bad_words_ids")
    if ignored:
        notice(f"jaxmt ignores these search settings of {name}: {', '.join(ignored)}.")
    return model


def _pop_tables(weights: Weights) -> list[np.ndarray]:
    """The source embedding, the target embedding and the output layer. A tie is saved once."""
    names = "encoder.embed_tokens", "decoder.embed_tokens", "lm_head", "shared"
    *tables, shared = (weights.pop(f"{name}.weight", None) for name in names)
    found = [table for table in (shared, *tables[1:], tables[0]) if table is not None]
    if not found:
        raise KeyError("shared.weight")
    return [found[0] if table is None else table for table in tables]


def _architecture(
    config: Settings, generation: Settings, tables: list[np.ndarray], source: Side, target: Side
) -> TransformerConfig:
    forced = generation.get("forced_bos_token_id")
    start = generation.get("decoder_start_token_id")
    if start is None:
        raise ValueError("its decoder starts from a language tag, as mBART-25's does")
    shared = source.pipeline.entries == target.pipeline.entries and np.array_equal(
        tables[0], tables[1]
    )
    tied = np.array_equal(tables[1], tables[2])
    fields = {
        "encoder_layers": config["encoder_layers"],
        "decoder_layers": config["decoder_layers"],
        "dim": config["d_model"],
        "heads": config["decoder_attention_heads"],
        "encoder_heads": config["encoder_attention_heads"],
        "feedforward_dim": config["decoder_ffn_dim"],
        "encoder_feedforward_dim": config["encoder_ffn_dim"],
        "activation": _ACTIVATIONS.get(name := config["activation_function"], name),
        "max_positions": config["max_position_embeddings"],
        "scale_embedding": config.get("scale_embedding", config["model_type"] == "m2m_100"),
        "tied": tied,
        "tied_bias": tied,
        "shared_embedding": shared,
        "start_vector": start != config["eos_token_id"],
        "forced_token": None if forced is None else target.rows.tolist().index(forced),
    }
    return checked(TransformerConfig, fields | _FAMILIES[config["model_type"]])


def _params(
    weights: Weights,
    config: TransformerConfig,
    generation: Settings,
    tables: list[np.ndarray],
    source: Side,
    target: Side,
) -> dict[str, Any]:
    """The weights under our names and in our order of ids. The layers are named as in fairseq."""
    params = {side: transformer.stack(weights, config, side) for side in ("encoder", "decoder")}
    for side, stack in params.items():
        positions = weights.pop(f"{side}.embed_positions.weight", None)
        weights.pop(f"{side}.embed_positions.weights", None)
        if config.positions == "learned":  # any other table only caches the sinusoids
            stack["positions"] = {"table": positions[_POSITION_OFFSET:]}  # type: ignore[index]
        if config.embedding_norm:
            stack["embedding_norm"] = weights.norm(f"{side}.layernorm_embedding")
    params["encoder"]["embedding"] = {"table": _reordered(tables[0], source.rows)}
    if not config.shared_embedding:
        params["decoder"]["embedding"] = {"table": _reordered(tables[1], target.rows)}
    bias = weights.pop("final_logits_bias", np.zeros(len(tables[2]), np.float32)).ravel()
    bias = _reordered(bias, target.rows)
    bias[np.flatnonzero(target.rows[: len(SPECIALS)] < 0)] = _ABSENT
    rest: dict[str, Any] = {"bias": bias}
    if not config.tied:
        rest = {"output": {"kernel": _reordered(tables[2], target.rows).T, "bias": bias}}
    if config.start_vector:
        rest["start_vector"] = tables[1][generation["decoder_start_token_id"]].copy()
    return jax.tree.map(np.ascontiguousarray, params | rest)


def _reordered(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A table by our ids, with zeros for what the model lacks and for the padding."""
    ours = table[rows]
    ours[rows < 0] = 0
    return padded_rows(ours)


def _decode(generation: Settings, config: Settings) -> DecodeConfig:
    """transformers' search settings. Its lengths count the start and the end."""
    given = {key: value for key, value in generation.items() if value is not None}
    forced_end = "forced_eos_token_id" in given
    most = given["max_new_tokens"] + 1 if "max_new_tokens" in given else given.get("max_length")
    # Without a limit transformers stops after 20 tokens, which nobody wants of a translator.
    most = min(most or MAX_TOKENS, config["max_position_embeddings"], MAX_TOKENS)
    least = given["min_new_tokens"] + 1 if "min_new_tokens" in given else given.get("min_length", 0)
    stopping = {True: "early", False: "heuristic", "never": "never"}
    fields = {
        "beam": given.get("num_beams", 1),
        "length_penalty": given.get("length_penalty", 1),
        "print_unknown": True,
        "stopping": stopping[given.get("early_stopping", False)],
        "min_length": max(0, least - 1),
        "max_length": most - 1 - forced_end,
        "at_cap": "forced" if forced_end else "cut",
        "no_repeat_ngram": given.get("no_repeat_ngram_size", 0),
        "renormalize": given.get("renormalize_logits", False),
    }
    return checked(DecodeConfig, fields)


def _license(folder: Path) -> str:
    """What the model card's header names."""
    with suppress(OSError):
        card = (folder / "README.md").read_bytes().decode(errors="replace")
        if found := re.search(r"^license:[\s\-\['\"]*([\w.+-]+)", card, re.MULTILINE):
            return found[1]
    return "not stated"
