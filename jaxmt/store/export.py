"""Writing a Transformer as a CTranslate2 model, straight from our weights."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs

from jaxmt.config.architecture import TransformerConfig
from jaxmt.errors import UserError
from jaxmt.io.folders import json_digest
from jaxmt.models.positions import PositionalEncoding
from jaxmt.models.transformer import CROSS_ATTENTION, FEEDFORWARD, SELF_ATTENTION
from jaxmt.store.exported import token_names
from jaxmt.store.manifest import EXPORT, new_model_folder
from jaxmt.store.model import Model
from jaxmt.text.vocabulary import EOS, PAD, SPECIALS

Params = dict[str, Any]

_MOST_TOKENS = 1024  # each position's encoding is stored, in float32
_ACTIVATIONS = {
    "relu": specs.Activation.RELU,
    "swish": specs.Activation.SWISH,
    "gelu": specs.Activation.GELU,
    "gelu_tanh": specs.Activation.GELUTanh,
}
# What the code below expresses. Any other setting must be at its default.
_CHOICES = {"activation": _ACTIVATIONS, "positions": ("fairseq", "marian", "learned")}
_EXPRESSED = {
    *("encoder_layers", "decoder_layers", "dim", "heads", "feedforward_dim", "norm", "tied"),
    *("encoder_heads", "encoder_feedforward_dim", "max_positions", "scale_embedding"),
    *("embedding_norm", "tied_bias", "shared_embedding", "start_vector", "forced_token"),
}


def export_model(model: Model, folder: Path, name: str, quantization: str = "int8") -> None:
    """Write the new folder. `name` is what the user called the model."""
    config = _expressible(model, name)
    max_tokens = min(model.max_tokens, _MOST_TOKENS)
    spec = _spec(model, config, positions=max_tokens + len(model.decode.prefix))
    spec.validate()
    spec.optimize(quantization)
    settings = {
        "architecture": asdict(config),
        "decode": asdict(model.decode),
        "source_limit": model.source_limit,
        "right_to_left": model.right_to_left,
        "provenance": {**model.provenance, "exported_from": model.digest},
        "max_tokens": max_tokens,
        "ancestry": sorted(model.ancestry),
        "digest": json_digest([EXPORT, model.digest, quantization]),
        "parameters": model.parameter_count,
    }
    with new_model_folder(folder, settings, EXPORT) as draft:
        spec.save(str(draft))
        model.sources[0].save(draft / "source")
        model.target.save(draft / "target")


def _expressible(model: Model, name: str) -> TransformerConfig:
    """The model's shape, unless CTranslate2 would compute something else."""
    config = model.architecture
    advice = f"Distil it first: jaxmt run --config distill --set distill.teacher={name}"
    if not isinstance(config, TransformerConfig):
        raise UserError(
            f"CTranslate2 runs only Transformers, and {name} is of the kind {config.kind}. {advice}"
        )
    for field in fields(config):
        value = getattr(config, field.name)
        if field.name not in _EXPRESSED and value not in _CHOICES.get(field.name, [field.default]):
            raise UserError(f"CTranslate2 cannot express {field.name}={value}. {advice}")
    return config


def _spec(model: Model, config: TransformerConfig, positions: int) -> specs.TransformerSpec:
    params, names = model.params, [token_names(side) for side in (*model.sources, model.target)]
    options = {
        "pre_norm": config.norm == "pre",
        "activation": _ACTIVATIONS[config.activation],
        "layernorm_embedding": config.embedding_norm,
    }
    encoder = specs.TransformerEncoderSpec(config.encoder_layers, config.encoder.heads, **options)
    # Attention maps are the mean of all the last layer's heads, as in our own decoder.
    decoder = specs.TransformerDecoderSpec(
        config.decoder_layers, config.heads, alignment_heads=0, **options
    )
    _set_stack(encoder, params["encoder"], config, positions)
    _set_stack(decoder, params["decoder"], config, positions)

    sides = "encoder", "encoder" if config.shared_embedding else "decoder"
    source, target = (
        params[side]["embedding"]["table"][: len(own)]
        for side, own in zip(sides, names, strict=True)
    )
    encoder.embeddings[0].weight, decoder.embeddings.weight = _copy(source), _copy(target)
    if config.start_vector:  # no decoder reads padding, so its row is free
        decoder.embeddings.weight[PAD] = params["start_vector"]
    output = params.get("output") or {"kernel": target.T, "bias": params.get("bias")}
    decoder.projection.weight = _copy(output["kernel"].T[: len(target)])
    if output["bias"] is not None:
        decoder.projection.bias = _copy(output["bias"][: len(target)])

    spec = specs.TransformerSpec(encoder, decoder)
    spec.register_source_vocabulary(names[0])
    spec.register_target_vocabulary(names[1])
    spec.config.add_source_eos = True
    spec.config.decoder_start_token = SPECIALS[PAD if config.start_vector else EOS]
    spec.config.layer_norm_epsilon = 1e-5
    return spec


def _set_stack(spec: Any, params: Params, config: TransformerConfig, positions: int) -> None:
    spec.scale_embeddings = config.scale_embedding
    own = {"params": params.get("positions", {})}
    spec.position_encodings.encodings = _copy(
        PositionalEncoding(config).apply(own, np.arange(positions))
    )
    if config.embedding_norm:
        _set_norm(spec.layernorm_embedding, params["embedding_norm"])
    if config.norm == "pre":
        _set_norm(spec.layer_norm, params["norm"])
    for index, layer in enumerate(spec.layer):
        _set_layer(layer, params[f"layers_{index}"])


def _set_layer(spec: Any, params: Params) -> None:
    own = params[SELF_ATTENTION]
    _set_norm(spec.self_attention.layer_norm, params[f"norms_{SELF_ATTENTION}"])
    _set_linear(spec.self_attention.linear[0], own["query"], own["key_value"])
    _set_linear(spec.self_attention.linear[1], own["output"])
    if CROSS_ATTENTION in params:
        _set_norm(spec.attention.layer_norm, params[f"norms_{CROSS_ATTENTION}"])
        for linear, name in zip(
            spec.attention.linear, ("query", "key_value", "output"), strict=True
        ):
            _set_linear(linear, params[CROSS_ATTENTION][name])
    _set_norm(spec.ffn.layer_norm, params[f"norms_{FEEDFORWARD}"])
    _set_linear(spec.ffn.linear_0, params["expand"])
    _set_linear(spec.ffn.linear_1, params["contract"])


def _set_linear(spec: Any, *layers: Params) -> None:
    """Several layers that read the same input become one."""
    spec.weight = _copy(np.concatenate([layer["kernel"] for layer in layers], 1).T)
    spec.bias = _copy(np.concatenate([layer["bias"] for layer in layers]))


def _set_norm(spec: Any, params: Params) -> None:
    spec.gamma, spec.beta = _copy(params["scale"]), _copy(params["bias"])


def _copy(array: Any) -> np.ndarray:
    """A copy, since CTranslate2 quantises in place."""
    return np.array(array, np.float32, order="C")
