"""The weights of `--arch lstm`, under our names."""

from typing import Any

import numpy as np

from jaxmt.config.architecture import LSTMConfig
from jaxmt.store.fairseq.weights import Options, Weights

MARK = "decoder.attention.input_proj.weight"


def architecture(weights: Weights, options: Options) -> LSTMConfig:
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


def params(unused: Weights, config: LSTMConfig) -> dict[str, Any]:
    def directions(name: str, layer: int) -> np.ndarray:
        suffixes = ["", "_reverse"][: 1 + config.bidirectional]
        return np.stack([unused.pop(f"encoder.lstm.{name}_l{layer}{end}").T for end in suffixes])

    encoder = {"embedding": {"table": unused.padded("encoder.embed_tokens.weight")}}
    decoder: dict[str, Any] = {"embedding": {"table": unused.padded("decoder.embed_tokens.weight")}}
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
        decoder["bridges_0"] = unused.linear("decoder.encoder_hidden_proj")
        decoder["bridges_1"] = unused.linear("decoder.encoder_cell_proj")

    combination = unused.pop("decoder.attention.output_proj.weight").T
    context, state = np.split(combination, [config.context_dim])
    converted: dict[str, Any] = {
        "encoder": encoder,
        "decoder": decoder | {"state": {"kernel": state}},
        "keys": {"kernel": unused.pop("decoder.attention.input_proj.weight")},
        "context": {"kernel": context},
    }
    if config.output_dim != config.decoder_dim:
        converted["readout"] = unused.linear("decoder.additional_fc")
    if not config.tied:
        kernel, bias = (
            unused.padded("decoder.fc_out.weight").T,
            unused.padded("decoder.fc_out.bias"),
        )
        converted["output"] = {"kernel": kernel, "bias": bias}
    return converted
