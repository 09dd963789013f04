"""fairseq's bidirectional LSTM: 512 everywhere and in each direction, 30,000 words, beam 10."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp

from benchmarks.against_fairseq import Match
from benchmarks.measure import Figure, Row, Setup, in_fresh_process, timed
from benchmarks.workloads import encode, never_ending, search_speed
from jaxmt.config.architecture import LSTMConfig
from jaxmt.config.settings import FusionConfig
from jaxmt.models.matmul import product
from jaxmt.runtime.devices import on_cpu, training_dtype
from jaxmt.training.fusing import fuse

BEAM = 10


def peak_arithmetic() -> Figure:
    """Of one large product, which bounds every row that follows."""
    square, multiply = jnp.ones((2048, 2048), training_dtype("auto")), jax.jit(product)
    best = min(timed(lambda: multiply(square, square).block_until_ready()).value for _ in range(9))
    return Figure(2 * len(square) ** 3 / best / 1e9)


def rows(setup: Setup) -> Iterator[Row]:
    match = Match(setup, "LSTM", LSTMConfig(), "lstm --encoder-bidirectional")
    train, batched, singly = (2, 4, 3) if on_cpu() else (3, 10, 5)
    yield Row("One large matrix product", "GFLOP/s", peak_arithmetic())
    yield match.training("32-token lines", match.even_lines(640), train)
    yield match.training("subtitles", match.real_lines(22_000), train)
    yield from match.decoding(BEAM, {64: (128, batched), 1: (12, singly)})

    text, pair = match.even_lines(64), [match.model, match.model.initialized(seed=2)]
    fused = fuse(pair, FusionConfig(start="random"), encode(match.model, text))
    ours, ensemble = (
        in_fresh_process(search_speed, [never_ending(one, BEAM) for one in models], text[0], 64)
        for models in ([fused], pair)
    )
    yield Row("N-N concat of two LSTMs, decode", "lines/s", ours, "our ensemble", ensemble, 1.3)
