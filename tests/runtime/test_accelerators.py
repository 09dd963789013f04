"""The accelerators' branches: run on the CPU, lowered for their platforms, and sized by XLA."""

import re
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import jax
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo as cudnn

from benchmarks.agreement import ARCHITECTURES, is_tolerable, outputs, random_model
from jaxmt.config.architecture import TransformerConfig
from jaxmt.config.settings import DecodeConfig, TrainConfig
from jaxmt.data.batches import Batch
from jaxmt.data.sequences import Sequences
from jaxmt.errors import UserError
from jaxmt.fusion.build import build_network, initial_params
from jaxmt.models import attention_kernels
from jaxmt.runtime import hardware
from jaxmt.runtime.devices import (
    data_parallel,
    decoding_dtype,
    memory_pressure,
    peak_bytes,
    training_dtype,
)
from jaxmt.runtime.hardware import described
from jaxmt.search import batched
from jaxmt.search.beam import beam_search
from jaxmt.search.choices import Best
from jaxmt.search.rules import Rules
from jaxmt.search.scorers import ModelScorer
from jaxmt.training.optimizer import OptimizerConfig, make_optimizer
from jaxmt.training.state import AUXILIARY, TrainState
from jaxmt.training.step import Hyperparameters, Objective, compiled_step, train_step
from tests import tiny
from tests.runtime.accelerators import NEW_GPU, OLD_GPU, TPU, reporting, standing_in

ADAM = OptimizerConfig.of(TrainConfig())
# On a CPU, XLA would otherwise merge a recomputation with the first computation.
KEEPING_BARRIERS = {"xla_disable_hlo_passes": "cse_barrier_expander"}


@cache
def model_named(name):
    return random_model(ARCHITECTURES[name])


def step_arguments(objective, params, rows, length):
    """The state's shapes, one device's shard of a batch, and the rates."""
    params = params | {AUXILIARY: {}}
    optimizer = jax.eval_shape(make_optimizer(ADAM, objective.roles(params)).init, params)
    tokens = np.ones((1, rows, length), np.int32)
    batch = Batch((tokens,), tokens, np.ones((1, rows), np.uint32))
    rates = Hyperparameters(*np.zeros(4, np.float32))
    return TrainState(params, optimizer), (batch, np.zeros(1, np.int32)), rates


@pytest.mark.parametrize(
    ("device", "precision", "flash"),
    [
        (OLD_GPU, "float32", False),
        (reporting("gpu", 1, compute_capability="8.0"), "bfloat16", True),
        (reporting("gpu", 1, compute_capability="12.0"), "bfloat16", True),
        (reporting("gpu", 1, compute_capability="gfx942"), "bfloat16", False),
        (TPU, "bfloat16", False),
    ],
)
def test_only_devices_that_have_bfloat16_and_cudnn_are_given_them(device, precision, flash):
    found = described(device)
    assert (found.training_precision, found.decoding_precision) == (precision, precision)
    assert found.flash_attention == flash


def test_attention_is_plain_where_cudnn_refuses():
    assert not attention_kernels._flash_compiles(8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Transformer", "LSTM"])
def test_an_accelerators_branches_give_the_cpus_scores_gradients_and_search(name, monkeypatch):
    def by_xla(*operands, mask, implementation):
        """cuDNN's kernel cannot run here, so JAX's other one takes what it would be given."""
        flashed.append(implementation)
        return kernel(*operands, mask=mask)

    flashed, kernel = [], jax.nn.dot_product_attention
    monkeypatch.setattr(jax.nn, "dot_product_attention", by_xla)
    monkeypatch.setattr(attention_kernels, "_flash_compiles", lambda head: True)
    monkeypatch.setattr(batched, "_hypotheses", lambda *_: 9)  # so that lanes are refilled
    expected = outputs(model_named(name), "float32")

    for device, precision in (OLD_GPU, "float32"), (NEW_GPU, "bfloat16"):
        with standing_in(device):
            errors = outputs(model_named(name), precision).errors(expected)
        assert is_tolerable(errors, precision), errors
    assert min(errors.values()) > 1e-6  # or bfloat16 went unused
    assert bool(flashed) == (name == "Transformer")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "platforms", "operands"),
    [(OLD_GPU, ["cuda", "tpu"], "f32"), (NEW_GPU, ["cuda"], "bf16"), (TPU, ["tpu"], "bf16")],
)
def test_every_architecture_lowers_with_each_product_in_its_precision(
    device, platforms, operands, monkeypatch
):
    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91000)
    monkeypatch.setattr(attention_kernels, "_flash_compiles", lambda head: True)
    with standing_in(device) as description:
        for name in ARCHITECTURES:
            model, lines = model_named(name), np.ones((4, 65), np.int32)
            objective = Objective(model.network(training_dtype("auto")))
            step = jax.jit(data_parallel(partial(train_step, objective, ADAM)))
            dtype = decoding_dtype("auto")
            scorer = ModelScorer.of(model.network(dtype), model.params, (0,), dtype)
            search = scorer, (lines,), lines[:, 0], Rules.of(model.decode), Best()
            for traced in (
                step.trace(*step_arguments(objective, model.params, *lines.shape)),
                beam_search.trace(*search, beam=2, width=4, lanes=2),
            ):
                text = traced.lower(lowering_platforms=(*platforms,)).as_text()
                dots = re.findall(r"stablehlo\.dot_general (.*) : \((.*)\) -> (.*)", text)
                assert dots
                for options, inputs, result in dots:
                    assert re.findall(r"(b?f\d+)>", inputs + result) == [operands] * 2 + ["f32"]
                    assert ("[HIGHEST, HIGHEST]" in options) == (operands == "f32"), name
                    assert "algorithm" not in options, name  # which an old GPU would refuse
                flash = description.flash_attention and "Transformer" in name
                assert ("__cudnn$fmha" in text) == flash, name


BASE = TransformerConfig(tied=True)
BIG = replace(BASE, dim=1024, heads=16, feedforward_dim=4096)


def search_peaks(architecture, gigabytes, length, words=32_000):
    """By XLA's analysis, the bytes of each search that is compiled, and of each that is run."""
    network = build_network(architecture, [words], words, "bfloat16")
    shapes = jax.eval_shape(lambda: initial_params(network, 1, 0))
    weights = jax.eval_shape(
        partial(ModelScorer.of, network, pipelines=(0,), dtype="bfloat16"), shapes
    )
    compiled, run = {}, []

    class Unrun:
        """In place of `beam_search`, for weights that have only their shapes."""

        def lower(self, scorer, sources, *arguments, **options):
            lowered = beam_search.lower(weights, sources, *arguments, **options)
            compiled[sources[0].shape] = peak_bytes(lowered.compile())
            return lowered

        def __call__(self, scorer, sources, *arguments, beam, width, lanes):
            run.append(compiled[rows := sources[0].shape])
            return np.ones((rows[0], 1, 1), int), np.zeros((rows[0], 1)), np.zeros(rows[0], bool)

    lines = Sequences.of([[5] * (length - 1)] * (65_536 // length))
    config = DecodeConfig(beam=5, max_len_a=1.5, max_len_b=10)
    with standing_in(reporting("gpu", gigabytes)), patch.object(batched, "beam_search", Unrun()):
        found = batched.search_lines(
            ModelScorer(np.zeros(1), network, (0,)), (lines,), config, None, 1
        )
    assert len(found) == len(lines)
    return [*compiled.values()], run


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "length"), [(BASE, 128), (BIG, 32)])
def test_the_search_of_a_base_and_a_big_transformer_stays_within_8_gb(architecture, length):
    compiled, run = search_peaks(architecture, 8, length)
    assert compiled[0] > 8e9  # the usual batch would not have fitted
    assert 2e9 < min(run) <= max(run) < 8e9


def test_a_search_that_runs_out_of_memory_backs_off_and_at_last_says_why(monkeypatch):
    def search(scorer, sources, *arguments, beam, width, lanes):
        if len(sources[0]) > most:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Failed to allocate 17GiB")
        return sources[0][:, None, :1], np.zeros((len(sources[0]), 1)), sources[0][:, 0] < 0

    monkeypatch.setattr(batched, "beam_search", search)
    lines, scorer = tiny.sentences(21), ModelScorer(np.zeros(1), None, (0,))
    arguments = scorer, (Sequences.of(lines),), DecodeConfig(max_len_b=5), None, 1

    most = 4
    assert [best.ids for [best] in batched.search_lines(*arguments)] == [ids[:1] for ids in lines]
    most = 0
    with pytest.raises(UserError, match="A single line of 7 tokens does not fit"):
        batched.search_lines(*arguments)


@pytest.mark.slow
def test_a_step_that_would_not_fit_is_rematerialised_and_then_does():
    architecture = replace(
        tiny.TRANSFORMER, encoder_layers=2, decoder_layers=1, feedforward_dim=2048
    )
    objective = Objective((model := tiny.model(architecture)).network())
    arguments = step_arguments(objective, model.params, 64, 32)
    chosen = partial(compiled_step, objective, ADAM, [arguments], None)

    with standing_in(NEW_GPU) as roomy:
        needed = peak_bytes(chosen().lower(*arguments).compile(KEEPING_BARRIERS))
        with patch.object(hardware, "_first_device", lambda: replace(roomy, memory=needed)):
            assert memory_pressure(chosen().lower(*arguments).compile(KEEPING_BARRIERS)) < 0.7
