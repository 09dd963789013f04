"""A GPU's results and speed, in parts of at most ten minutes that need no network.

On a CPU all but "feeding" run small, which shows only that they work.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import jax
import jax.numpy as jnp
import psutil

from benchmarks.against_fairseq import Comparison, with_words
from benchmarks.agreement import ARCHITECTURES, agreement
from benchmarks.measure import Measurement, Row, Setup, in_fresh_process, run, timed
from benchmarks.workloads import encode, search_speed, shuffled_text
from jaxmt.config import recipes
from jaxmt.config.architecture import LSTMConfig, SingleConfig, TransformerConfig
from jaxmt.config.settings import DataConfig, DecodeConfig, TrainConfig
from jaxmt.data.batches import Batch
from jaxmt.data.corpus import Corpus
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines
from jaxmt.metrics.scores import bleu
from jaxmt.models.attention_kernels import flash_attention, plain_attention
from jaxmt.runtime.devices import describe_devices, on_cpu
from jaxmt.runtime.hardware import this_device
from jaxmt.text.vocabulary import PAD
from jaxmt.training.state import TrainState
from jaxmt.training.step import StepMetrics
from jaxmt.training.trainer import Trainer

_SECONDS = 570  # for a part, which leaves time to start Python and to write the table
_JAXMT = sys.executable, "-m", "jaxmt.main"  # which works in a checkout that is not installed
_BEAM = 10
_SMALL_LINES, _SMALL_WORDS = 1500, 12
_FED_LINES = 200_000


class _Sizes(NamedTuple):
    """The models, each as we and fairseq name it, and the amounts of work."""

    lstm: tuple[SingleConfig, str]
    transformer: tuple[SingleConfig, str]
    checked: int  # architectures
    batch_tokens: int  # on subtitles; elsewhere, a quarter
    steps: int
    lines: int  # to translate; a hundredth of them, one at a time
    batch_size: int
    run: str  # our own way to fairseq's BLEU
    epochs: int  # of fairseq's


_FULL = _Sizes(
    lstm=(LSTMConfig(), "lstm --encoder-bidirectional"),
    transformer=(TransformerConfig(heads=4, feedforward_dim=1024), "transformer_iwslt_de_en"),
    checked=len(ARCHITECTURES),
    batch_tokens=16384,
    steps=300,
    lines=20_480,
    batch_size=1024,
    run="--config baseline:base --set train.epochs=6 --set train.batch_tokens=16384",
    epochs=10,
)
_SMALL = _Sizes(
    lstm=(
        replace(recipes.lstm_of_width(32), encoder_dim=32),
        "lstm --encoder-bidirectional --encoder-embed-dim 32 --decoder-embed-dim 32"
        " --decoder-out-embed-dim 32",
    ),
    transformer=(
        TransformerConfig(encoder_layers=2, decoder_layers=2, dim=64, heads=2, feedforward_dim=64),
        "transformer_tiny",
    ),
    checked=2,
    batch_tokens=1024,
    steps=8,
    lines=200,
    batch_size=200,
    run="--config baseline:smoke --set train.epochs=1",
    epochs=1,
)


def _agreement(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    yield from agreement([*ARCHITECTURES][: sizes.checked])


def _training(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    for corpus, batch_tokens, target in [
        ("subtitles", sizes.batch_tokens, 3),
        ("lectures", sizes.batch_tokens // 4, 10),
    ]:
        own = setup._replace(data=setup.data.with_name(corpus))
        comparison = Comparison(own, "LSTM", *sizes.lstm, batch_tokens)
        yield comparison.training(corpus, comparison.real_lines(sizes.steps * batch_tokens), target)


def _feeding(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    """Time the trainer around a step that only counts tokens, which bounds any device's speed."""

    def step(
        state: TrainState, shard: tuple[Batch, Any], _: object
    ) -> tuple[TrainState, StepMetrics]:
        batch, request = shard
        return state, StepMetrics({"loss": request[0]}, (batch.targets != PAD).sum(), request[0])

    text = shuffled_text(setup.data, most=_FED_LINES)
    model = with_words(recipes.lstm_of_width(32), text)
    for batch_tokens in 4096, 16384:
        with patch("jaxmt.training.trainer.compiled_step", lambda *_: step):
            trainer = Trainer(model, encode(model, text), TrainConfig(batch_tokens=batch_tokens))
        speed = trainer.advance(10 * trainer.batches.per_epoch)["tokens_per_second"]
        yield Row(
            f"Feed {batch_tokens:,}-token batches to a stubbed step", "tokens/s", Measurement(speed)
        )


def _decoding(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    """Decode real lines with an LSTM of one epoch, since untrained ones never end a line."""
    comparison = Comparison(setup, "LSTM", *sizes.lstm, sizes.batch_tokens)
    if peer := comparison.fairseq("epoch", comparison.text):
        checkpoint, model = peer.weights(rate=1e-3)
    else:
        config = TrainConfig(epochs=1, batch_tokens=sizes.batch_tokens, buckets=2)
        trainer = Trainer(comparison.model, encode(comparison.model, comparison.text), config)
        trainer.advance(trainer.total_steps)
        model = trainer.checkpoint().model
    decode = DecodeConfig(_BEAM, max_len_a=2, max_len_b=10, print_unknown=True)
    model, limits = replace(model, decode=decode), "--max-len-a 2 --max-len-b 10"
    model.save(setup.scratch / "model")

    for how, count, size, target in [
        ("in large batches", sizes.lines, sizes.batch_size, 10),
        ("a line at a time", sizes.lines // 100, 1, 5),
    ]:
        text = [side[:count] for side in comparison.text]
        ours = in_fresh_process(search_speed, [model], text[0], size, count)
        peer = comparison.fairseq(how, text)
        theirs, whole = peer.generate(checkpoint, _BEAM, size, limits) if peer else (None, None)
        row = Row(f"LSTM, decode subtitles {how}", "lines/s", ours, "fairseq", theirs, target)
        yield row.with_identical_lines()
        if size > 1:
            write_lines(source := setup.scratch / "input", text[0])
            for cache in "cold", "with the compile cache":
                command = [*_JAXMT, "translate", setup.scratch / "model", "-i", source]
                ours = run(command, XDG_CACHE_HOME=str(setup.scratch))
                yield Row(
                    f"Command, translate {count:,} lines, {cache}", "s", ours, "fairseq", whole, 4
                )


def _transformer(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    comparison = Comparison(setup, "Transformer", *sizes.transformer, sizes.batch_tokens)
    text = comparison.real_lines(sizes.steps * sizes.batch_tokens // 2)
    yield comparison.training("subtitles", text, 2)
    size = sizes.batch_size // 4
    yield from comparison.decoding(5, {size: (sizes.lines // size // 4 * size, 2)})


def _attention(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    """Time both kernels, forward and backward, to show from which length flash attention pays."""

    def speed(kernel: Callable[..., jax.Array], length: int) -> Measurement:
        rows = max(1, sizes.batch_tokens // length)
        x, mask = jnp.ones((rows, 8, length, 64)), jnp.ones((rows, 1, length, length), bool)
        operands = x, x.astype(jnp.bfloat16), x.astype(jnp.bfloat16), mask
        step = jax.jit(jax.grad(lambda *each: jnp.square(kernel(*each)).sum(), (0, 1, 2)))
        times = [timed(lambda: jax.block_until_ready(step(*operands))).value for _ in range(20)]
        return Measurement(rows * length / min(times))

    for length in 16, 32, 64, 128, 512:
        plain = speed(lambda *operands: plain_attention(*operands)[0], length)
        row = Row(f"Attention over {length} tokens", "tokens/s", plain)
        if this_device().flash_attention:
            row = row._replace(ours=speed(flash_attention, length), peer="plain", theirs=plain)
        yield row


def _to_bleu(setup: Setup, sizes: _Sizes) -> Iterator[Row]:
    """Go from text files to a model. Our time stands beside fairseq's only at its BLEU or more."""
    test = Corpus.find(DataConfig(str(setup.data))).read("test")
    score = partial(bleu, references=test.references, lowercase=True)
    comparison = Comparison(setup, "LSTM", *sizes.lstm, sizes.batch_tokens)
    theirs, their_bleu = None, 0.0
    if peer := comparison.fairseq("whole", comparison.text):
        theirs = timed(lambda: peer.train(f"{peer.SAVING} --max-epoch {sizes.epochs}"))
        theirs = Measurement(peer.prepared.value + theirs.value)
        tester = comparison.fairseq("test", [test.sources, test.references[0]])
        their_bleu = score(tester.generate(peer.checkpoint, 5, 256)[0].output)
        yield Row(
            "fairseq, from text files to a model", "s", theirs, remark=f"BLEU {their_bleu:.2f}"
        )
    for cache, target in ("cold", 2), ("with the compile cache", 3):
        workdir = setup.scratch / cache
        command = [*_JAXMT, "run", *sizes.run.split(), "--data", setup.data, "--workdir", workdir]
        ours = run(command, XDG_CACHE_HOME=str(setup.scratch))
        our_bleu = score(read_lines(next(workdir.glob("*/translations/test.*.txt"))))
        matched, work = (
            theirs if our_bleu >= their_bleu else None,
            f"From text files to a model, {cache}",
        )
        yield Row(work, "s", ours, "fairseq", matched, target, f"BLEU {our_bleu:.2f}")


PARTS = {
    "agreement": _agreement,
    "training": _training,
    "feeding": _feeding,
    "decoding": _decoding,
    "transformer": _transformer,
    "attention": _attention,
    "to-bleu": _to_bleu,
}


def rows(setup: Setup) -> Iterator[Row]:
    device = describe_devices()
    for part in setup.parts:
        (scratch := setup.scratch / part).mkdir()
        sizes, data = _FULL, setup.data
        if on_cpu() and part != "feeding":  # which is the host's work anyway
            sizes, data = _SMALL, _shortened(data, scratch)
        try:
            with _time_limit(_SECONDS):
                for row in PARTS[part](setup._replace(data=data, scratch=scratch), sizes):
                    yield row._replace(remark=". ".join(filter(None, [device, row.remark])))
        except (Exception, SystemExit) as error:  # the other parts may still work
            yield Row.failure(part, error)


def _shortened(subtitles: Path, scratch: Path) -> Path:
    """Write a few short lines of both corpora."""
    for corpus in "subtitles", "lectures":
        (folder := scratch / "corpora" / corpus).mkdir(parents=True)
        text = shuffled_text(subtitles.with_name(corpus), most=_SMALL_LINES)
        for language, side in zip(("zh", "en"), text, strict=True):
            lines = [" ".join(line.split()[:_SMALL_WORDS]) for line in side]
            for name, part in ("dev", lines[:20]), ("test", lines[20:40]), ("train", lines[40:]):
                write_lines(folder / f"{name}.{language}", part)
    return scratch / "corpora/subtitles"


@contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def stop(*_: object) -> None:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        raise SystemExit(f"Stopped after {seconds} s")

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
