"""The weights of `--arch transformer`, under our names."""

import re
from typing import Any

import jax
import numpy as np

from jaxmt.config.architecture import TransformerConfig
from jaxmt.store.fairseq.weights import Options, Weights

MARK = "decoder.layers.0.encoder_attn.out_proj.weight"

# Options that change the equations and leave no trace among the weights.
_REQUIRED = {
    "activation_fn": "relu",
    "no_scale_embedding": False,
    "no_token_positional_embeddings": False,
    "cross_self_attention": False,
    "layer_wise_attention": False,
}
# Untrained copies that fairseq refills on loading.
_FAST_PATH = re.compile(r"encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)")
# What early releases numbered `layer_norms.N`.
_NORMS = {"encoder": ["self_attn", "final"], "decoder": ["self_attn", "encoder_attn", "final"]}


def architecture(weights: Weights, options: Options) -> TransformerConfig:
    for name, value in _REQUIRED.items():
        if options.get(name, value) != value:
            raise ValueError(f"{name} is {options[name]}")
    for name in "attention_heads", "normalize_before":
        if options[f"encoder_{name}"] != options[f"decoder_{name}"]:
            raise ValueError(f"its two sides differ in {name}")
    depths = (
        sum(bool(re.fullmatch(rf"{side}\.layers\.\d+\.fc1\.weight", name)) for name in weights)
        for side in ("encoder", "decoder")
    )
    feedforward_dim, dim = weights["decoder.layers.0.fc1.weight"].shape
    output = weights.get("decoder.output_projection.weight", weights.get("decoder.embed_out"))
    return TransformerConfig(
        encoder_layers=next(depths),
        decoder_layers=next(depths),
        dim=dim,
        heads=options["decoder_attention_heads"],
        feedforward_dim=feedforward_dim,
        norm="pre" if options["decoder_normalize_before"] else "post",
        tied=output is None or np.array_equal(output, weights["decoder.embed_tokens.weight"]),
    )


def stack(unused: Weights, config: TransformerConfig, side: str) -> dict[str, Any]:
    """The layers of the "encoder" or the "decoder", and any last norm."""

    def attention(name: str) -> dict[str, Any]:
        query, key, value, output = (unused.linear(f"{name}.{x}_proj") for x in [*"qkv", "out"])
        key_value = jax.tree.map(lambda *both: np.concatenate(both, -1), key, value)
        return {"query": query, "key_value": key_value, "output": output}

    def layer(name: str) -> dict[str, Any]:
        parts = {
            "own": attention(f"{name}.self_attn"),
            "norms_own": unused.norm(f"{name}.self_attn_layer_norm"),
            "expand": unused.linear(f"{name}.fc1"),
            "contract": unused.linear(f"{name}.fc2"),
            "norms_feedforward": unused.norm(f"{name}.final_layer_norm"),
        }
        if side == "decoder":
            parts["source"] = attention(f"{name}.encoder_attn")
            parts["norms_source"] = unused.norm(f"{name}.encoder_attn_layer_norm")
        return parts

    depth = config.decoder_layers if side == "decoder" else config.encoder_layers
    layers = {f"layers_{index}": layer(f"{side}.layers.{index}") for index in range(depth)}
    return layers | ({"norm": unused.norm(f"{side}.layer_norm")} if config.norm == "pre" else {})


def params(unused: Weights, config: TransformerConfig) -> dict[str, Any]:
    _upgrade(unused)
    converted: dict[str, Any] = {}
    for side in "encoder", "decoder":
        embedding = {"table": unused.padded(f"{side}.embed_tokens.weight")}
        converted[side] = stack(unused, config, side) | {"embedding": embedding}
    for name in {"decoder.output_projection.weight", "decoder.embed_out"} & unused.keys():
        kernel = unused.padded(name).T
        if not config.tied:
            converted["output"] = {"kernel": kernel, "bias": np.zeros_like(kernel[0])}
    for name in list(filter(_FAST_PATH.fullmatch, unused)):
        del unused[name]
    return converted


def _upgrade(weights: Weights) -> None:
    """Give the weights of fairseq 0.8 and before the names that later releases use."""
    for name in list(weights):
        if found := re.fullmatch(r"(.+_attn)\.in_proj_(weight|bias)", name):
            for part, array in zip("qkv", np.split(weights.pop(name), 3), strict=True):
                weights[f"{found[1]}.{part}_proj.{found[2]}"] = array
        elif found := re.fullmatch(r"((\w+)\.layers\.\d+)\.layer_norms\.(\d)\.(\w+)", name):
            layer, side, index, part = found.groups()
            weights[f"{layer}.{_NORMS[side][int(index)]}_layer_norm.{part}"] = weights.pop(name)
        elif name.endswith(".embed_positions.weights"):  # a cache of the sinusoids
            del weights[name]
