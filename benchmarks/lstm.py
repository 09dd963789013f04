"""fairseq's bidirectional LSTM: 512 everywhere and in each direction, 30,000 words, beam 10."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp

from benchmarks.against_fairseq import Comparison
from benchmarks.measure import Measurement, Row, Setup, in_fresh_process, timed
from benchmarks.workloads import encode, search_speed, with_fixed_length
from jaxmt.config.architecture import LSTMConfig
from jaxmt.config.settings import FusionConfig
from jaxmt.models.matmul import matmul
from jaxmt.runtime.devices import on_cpu, training_dtype
from jaxmt.training.fusing import fuse

BEAM = 10


def peak_gflops() -> Measurement:
    """Time one large matrix multiplication, which bounds every row that follows."""
    square, multiply = jnp.ones((2048, 2048), training_dtype("auto")), jax.jit(matmul)
    best = min(timed(lambda: multiply(square, square).block_until_ready()).value for _ in range(9))
    return Measurement(2 * len(square) ** 3 / best / 1e9)


def rows(setup: Setup) -> Iterator[Row]:
    comparison = Comparison(setup, "LSTM", LSTMConfig(), "lstm --encoder-bidirectional")
    train, batched, singly = (2, 4, 3) if on_cpu() else (3, 10, 5)
    yield Row("One large matrix multiplication", "GFLOP/s", peak_gflops())
    yield comparison.training("32-token lines", comparison.fixed_length_lines(640), train)
    yield comparison.training("subtitles", comparison.real_lines(22_000), train)
    yield from comparison.decoding(BEAM, {64: (128, batched), 1: (12, singly)}, shortlist_target=8)

    text, pair = (
        comparison.fixed_length_lines(64),
        [comparison.model, comparison.model.initialized(seed=2)],
    )
    fused = fuse(pair, FusionConfig(start="random"), encode(comparison.model, text))
    ours, ensemble = (
        in_fresh_process(
            search_speed, [with_fixed_length(one, BEAM) for one in models], text[0], 64
        )
        for models in ([fused], pair)
    )
    yield Row("N-N concat of two LSTMs, decode", "lines/s", ours, "our ensemble", ensemble, 1.3)
