"""Every architecture's scores, gradients and search on this device, against a CPU's in float32."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

import jax
import numpy as np

from benchmarks.measure import Measurement, Row, in_fresh_process
from jaxmt.config import recipes
from jaxmt.config.architecture import (
    Architecture,
    FusedConfig,
    SutskeverConfig,
    Topology,
    TransformerConfig,
)
from jaxmt.config.settings import DecodeConfig
from jaxmt.data.sequences import Sequences
from jaxmt.models.dropout import Dropout
from jaxmt.models.roles import Role
from jaxmt.runtime.cores import cores
from jaxmt.runtime.devices import training_dtype
from jaxmt.runtime.hardware import this_device
from jaxmt.search.batched import score_lines, search_lines
from jaxmt.search.scorers import ModelScorer
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import SPECIALS

# Of an error's norm, over that of the CPU's result. TF32 would put a gradient off by about 5e-4.
TOLERANCES = {
    "float32": {"scores": 1e-5, "gradient": 1e-4, "search": 1e-5},
    "bfloat16": {"scores": 2e-3, "gradient": 3e-2, "search": 3e-2},
}
_WORDS, _LINES, _LONGEST = 200, 8, 70  # long enough for flash attention, and odd with its end

_LSTM = recipes.lstm_of_width(32)
_TRANSFORMER = TransformerConfig(
    encoder_layers=1, decoder_layers=1, dim=64, heads=2, feedforward_dim=64, activation="gelu"
)


def _fused(topology: Topology, method: str, second: Architecture = _LSTM) -> FusedConfig:
    return FusedConfig(topology, method, (_LSTM, second), ((0,), (0,)), aligned=True, gate_dim=8)


ARCHITECTURES: dict[str, Architecture] = {
    "Transformer": _TRANSFORMER,
    "LSTM": _LSTM,
    "Transformer as NLLB's": replace(
        _TRANSFORMER, norm="pre", tied=True, shared_embedding=True, forced_token=len(SPECIALS)
    ),
    "Sutskever": SutskeverConfig(source_embedding_dim=32, target_embedding_dim=32, dim=32),
    "RNNSearch": recipes.rnnsearch_of(
        embeddings=(32, 32), states=(16, 32), attention=32, output=16
    ),
    "N-1 attention": _fused("N-1", "attention"),
    "N-1 zoph": _fused("N-1", "zoph"),
    "N-N concat with a Transformer": _fused("N-N", "concat", _TRANSFORMER),
    "N-N garmash": _fused("N-N", "garmash"),
    "1-N gate": _fused("1-N", "gate"),
}


class Outputs(NamedTuple):
    """What a model gives for some random pairs."""

    scores: np.ndarray
    gradient: np.ndarray
    search: np.ndarray  # each line's best score, which a tie between candidates does not change

    def errors(self, expected: "Outputs") -> dict[str, float]:
        return {
            name: float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
            for name, got, wanted in zip(self._fields, self, expected, strict=True)
        }


def is_tolerable(errors: dict[str, float], precision: str) -> bool:
    return all(errors[part] <= most for part, most in TOLERANCES[precision].items())


def random_model(architecture: Architecture) -> Model:
    """Give a model weights that are the same on any device, and that make it hold opinions."""
    entries = tuple(map(str, range(_WORDS)))
    source, target = (Pipeline("", "tokens", side, entries) for side in (True, False))
    model = Model(architecture, (source,), target, DecodeConfig(3, max_len_a=0, max_len_b=6))
    shapes = jax.eval_shape(model.network().init, jax.random.key(0), (np.ones((1, 1), int),))
    normal = np.random.default_rng(0).normal

    def drawn(shape: jax.ShapeDtypeStruct, role: Role) -> np.ndarray:
        return normal(role == Role.NORM, 0.15, shape.shape).astype(np.float32)

    roles = model.network().roles(shapes["params"])
    return replace(model, params=jax.tree.map(drawn, shapes["params"], roles))


def outputs(model: Model, precision: str) -> Outputs:
    random, network = np.random.default_rng(0), model.network(precision)
    lengths = np.linspace(_LONGEST // 2, _LONGEST, _LINES).astype(int)
    source, target = (
        Sequences.of([random.integers(len(SPECIALS), _WORDS, n).tolist() for n in order])
        for order in (lengths, lengths[::-1])
    )
    # With a row of padding, as a training batch may have.
    read, written = (x.pad(np.arange(_LINES), _LINES + 1, _LONGEST + 1) for x in (source, target))
    dropout = Dropout(np.arange(_LINES + 1, dtype=np.uint32), np.float32(0.1))

    def loss(params: dict) -> jax.Array:
        return network.bind({"params": params}).cross_entropy((read,), written, 0.1, dropout)

    gradient = jax.tree.leaves(jax.jit(jax.grad(loss))(model.params))
    scorer = ModelScorer.of(network, model.params, (0,), precision)
    return Outputs(
        np.array(score_lines(scorer, (source,), target, _LINES)),
        np.concatenate([np.ravel(leaf) for leaf in gradient]),
        np.array([one.score for [one] in search_lines(scorer, (source,), model.decode, _LINES, 1)]),
    )


def _on_cpu(names: Sequence[str]) -> Measurement:
    with ThreadPoolExecutor(cores()) as pool:
        found = pool.map(lambda name: outputs(random_model(ARCHITECTURES[name]), "float32"), names)
        return Measurement(0, output=dict(zip(names, found, strict=True)))


def agreement(names: Sequence[str]) -> Iterator[Row]:
    """Give a row for each architecture and precision, with the largest of its three errors."""
    with patch.dict(os.environ, JAX_PLATFORMS="cpu"):
        expected = in_fresh_process(_on_cpu, names).output

    def checked(name: str, precision: str) -> Row:
        work = f"{name} in {precision} on a {this_device().platform.upper()}, against a CPU"
        try:
            errors = outputs(random_model(ARCHITECTURES[name]), precision).errors(expected[name])
        except Exception as error:  # so that one fault leaves the others to be found
            return Row.failure(work, error)
        worst = np.max([*errors.values()])
        verdict = "Agrees" if is_tolerable(errors, precision) else "DIFFERS"
        details = ", ".join(f"{part} {error:.1e}" for part, error in errors.items())
        return Row(work, "relative error", Measurement(worst), remark=f"{verdict}: {details}")

    precisions = dict.fromkeys(["float32", training_dtype("auto").name])
    with ThreadPoolExecutor(cores()) as pool:
        checks = [pool.submit(checked, name, each) for name in names for each in precisions]
        yield from (check.result() for check in checks)
