"""fairseq's LSTM checkpoints as jaxmt models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxmt.config.architecture import LSTMConfig
from jaxmt.config.settings import DecodeConfig
from jaxmt.errors import UserError
from jaxmt.inference.model import Model
from jaxmt.inference.torch_archive import read_torch_archive
from jaxmt.models.build import initial_params
from jaxmt.models.layers import padded_size
from jaxmt.text.files import read_lines
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import is_chinese

Weights = Mapping[str, np.ndarray]


def import_fairseq(
    checkpoint: Path, source_dict: Path, target_dict: Path, encoding: str | None = None
) -> Model:
    """A model that takes and gives tokenised text exactly as fairseq does."""
    weights = _weights(checkpoint)
    source = _pipeline(source_dict, weights, "encoder", encoding)
    target = _pipeline(target_dict, weights, "decoder", encoding)
    decode = DecodeConfig(max_len_a=2, max_len_b=10, print_unknown=True)
    try:
        config = _architecture(weights)
        params = _params(weights, config)
        origin = {"imported_from": checkpoint.name}
        model = Model(config, (source,), target, decode, provenance=origin, params=params)
        expected = jax.eval_shape(lambda: initial_params(model.network(), 1, 0))
        if jax.tree.map(np.shape, expected) != jax.tree.map(np.shape, params):
            raise ValueError("the shapes differ")
    except (KeyError, ValueError, IndexError) as error:
        raise UserError(f"{checkpoint} is a variant of the LSTM that jaxmt lacks.") from error
    return model


def _weights(checkpoint: Path) -> Weights:
    content = read_torch_archive(checkpoint)
    weights = content.get("model") if isinstance(content, dict) else None
    needed = ["encoder.lstm.weight_ih_l0", "decoder.attention.input_proj.weight"]
    needed += ["encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]
    if not isinstance(weights, dict) or not all(name in weights for name in needed):
        raise UserError(f"{checkpoint} is not a checkpoint of fairseq's LSTM with attention.")
    return {name: np.asarray(tensor, np.float32) for name, tensor in weights.items()}


def _pipeline(path: Path, weights: Weights, side: str, encoding: str | None) -> Pipeline:
    entries = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        token, _, count = line.rstrip(" ").removesuffix(" #fairseq:overwrite").rpartition(" ")
        if line.strip() and not count.isdecimal():
            raise UserError(f"{path}, line {number}, is not a token and its count.")
        entries += [token] * bool(line.strip())
    chinese = is_chinese(entries)
    pipeline = Pipeline("zh" if chinese else "", "tokens", side == "encoder", (*entries,), chinese)
    rows = len(weights[f"{side}.embed_tokens.weight"])
    if len(pipeline.vocabulary) != rows:
        raise UserError(
            f"{path} gives {len(pipeline.vocabulary):,} tokens, specials included, "
            f"but the checkpoint's {side} has {rows:,}."
        )
    return pipeline


def _architecture(weights: Weights) -> LSTMConfig:
    decoder_dim = weights["decoder.layers.0.weight_hh"].shape[1]
    readout = weights.get("decoder.additional_fc.weight")
    return LSTMConfig(
        layers=sum(name.endswith(".weight_hh") for name in weights),
        source_embedding_dim=weights["encoder.embed_tokens.weight"].shape[1],
        target_embedding_dim=weights["decoder.embed_tokens.weight"].shape[1],
        encoder_dim=weights["encoder.lstm.weight_hh_l0"].shape[1],
        decoder_dim=decoder_dim,
        output_dim=decoder_dim if readout is None else len(readout),
        bidirectional="encoder.lstm.weight_hh_l0_reverse" in weights,
        tied="decoder.fc_out.weight" not in weights,
    )


def _params(weights: Weights, config: LSTMConfig) -> dict[str, Any]:
    """PyTorch's matrices are (out, in), and ours (in, out)."""
    unused = dict(weights)

    def padded(name: str) -> np.ndarray:
        table = unused.pop(name)
        spare = np.zeros((padded_size(len(table)) - len(table), *table.shape[1:]), np.float32)
        return np.concatenate([table, spare])

    def linear(name: str) -> dict[str, np.ndarray]:
        return {"kernel": unused.pop(f"{name}.weight").T, "bias": unused.pop(f"{name}.bias")}

    def directions(name: str, layer: int) -> np.ndarray:
        suffixes = ["", "_reverse"][: 1 + config.bidirectional]
        return np.stack([unused.pop(f"encoder.lstm.{name}_l{layer}{end}").T for end in suffixes])

    encoder = {"embedding": {"table": padded("encoder.embed_tokens.weight")}}
    decoder: dict[str, Any] = {"embedding": {"table": padded("decoder.embed_tokens.weight")}}
    biases = []
    for layer in range(config.layers):
        both = [directions(name, layer) for name in ("bias_ih", "bias_hh")]
        encoder[f"layers_{layer}"] = {
            "input": directions("weight_ih", layer),
            "recurrent": directions("weight_hh", layer),
            "biases": np.stack(both)[:, :, None],
        }
        below, own, *both = (
            unused.pop(f"decoder.layers.{layer}.{name}").T
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        if layer == 0:
            embedded, below = np.split(below, [config.target_embedding_dim])
            decoder["input"] = {"kernel": embedded}
        decoder[f"layers_{layer}"] = {"kernel": np.concatenate([below, own])}
        biases.append(both)
    decoder["biases"] = np.stack(biases, 1)
    if config.context_dim != config.decoder_dim:
        decoder["bridges_0"] = linear("decoder.encoder_hidden_proj")
        decoder["bridges_1"] = linear("decoder.encoder_cell_proj")

    combination = unused.pop("decoder.attention.output_proj.weight").T
    context, state = np.split(combination, [config.context_dim])
    params: dict[str, Any] = {
        "encoder": encoder,
        "decoder": decoder | {"state": {"kernel": state}},
        "keys": {"kernel": unused.pop("decoder.attention.input_proj.weight")},
        "context": {"kernel": context},
    }
    if config.output_dim != config.decoder_dim:
        params["readout"] = linear("decoder.additional_fc")
    if not config.tied:
        kernel, bias = padded("decoder.fc_out.weight").T, padded("decoder.fc_out.bias")
        params["output"] = {"kernel": kernel, "bias": bias}
    if any("weight" in name for name in unused):
        raise ValueError(f"unknown weights: {list(unused)}")
    return jax.tree.map(np.ascontiguousarray, params)
