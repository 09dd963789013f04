"""The four presets of the LSTM translator and of its fusions."""

from dataclasses import replace

from jaxmt.config.architecture import LSTMConfig, Topology
from jaxmt.config.settings import (
    DataConfig,
    DecodeConfig,
    Experiment,
    FusionConfig,
    Preset,
    TextConfig,
    TrainConfig,
)


def lstm_of_width(width: int, embedding_dim: int | None = None) -> LSTMConfig:
    """One layer whose states and context are `width` wide."""
    return LSTMConfig(
        source_embedding_dim=embedding_dim or width,
        target_embedding_dim=embedding_dim or width,
        encoder_dim=width // 2,
        decoder_dim=width,
        output_dim=embedding_dim or width,
    )


_ADAM = TrainConfig(init="frequencies", clip_norm=1, label_smoothing=0.1)

_SMOKE = Experiment(
    data=DataConfig(corpus="sample:generated"),
    source=TextConfig(vocabulary_size=80),
    target=TextConfig(vocabulary_size=200),
    model=lstm_of_width(64),
    train=replace(
        _ADAM,
        epochs=5,
        batch_tokens=512,
        buckets=1,
        learning_rate=1e-2,
        embedding_rate=5,
        warmup_steps=20,
        validate_every=1000,
    ),
)

_DEFAULT = Experiment(
    source=TextConfig(vocabulary_size=5000),
    target=TextConfig(vocabulary_size=3800),
    model=lstm_of_width(256, embedding_dim=128),
    train=replace(
        _ADAM,
        epochs=2,
        batch_tokens=1200,
        buckets=6,
        learning_rate=5e-3,
        embedding_rate=12,
        warmup_steps=80,
        dropout=0.05,
    ),
)

_BASE = Experiment(
    source=TextConfig(vocabulary_size=8000),
    target=TextConfig(vocabulary_size=8000),
    model=lstm_of_width(512),
    train=replace(
        _ADAM,
        epochs=30,
        batch_tokens=8192,
        learning_rate=2e-3,
        embedding_rate=8,
        warmup_steps=200,
        dropout=0.3,
        select_by="bleu",
    ),
)

# What Tan, Yin and Duan do not state is fairseq's default of early 2019.
_PAPER = Experiment(
    data=DataConfig(max_length=1024, placeholders=False),
    source=TextConfig(units="words", vocabulary_size=30000),
    target=TextConfig(units="words", vocabulary_size=30000),
    model=lstm_of_width(512),
    train=TrainConfig(
        epochs=1000,  # the schedule ends the run
        batch_tokens=6000,
        buckets=8,
        optimizer="nag",
        learning_rate=0.2,
        schedule="plateau",
        min_learning_rate=2.5e-5,
        dropout=0.2,
    ),
    decode=DecodeConfig(beam=10, max_len_a=0, max_len_b=200, print_unknown=True),
    bleu="multi-bleu",
)

_BASELINES = {"smoke": _SMOKE, "default": _DEFAULT, "base": _BASE, "paper": _PAPER}

_AFTER_FUSION = {
    "smoke": replace(_SMOKE.train, epochs=1, learning_rate=2e-3, warmup_steps=5),
    "default": replace(
        _DEFAULT.train, epochs=1, buckets=5, learning_rate=1.5e-3, embedding_rate=8, warmup_steps=30
    ),
    "base": replace(_BASE.train, epochs=6, learning_rate=4e-4, warmup_steps=100),
    "paper": _PAPER.train,
}


def baseline(preset: Preset) -> Experiment:
    """One LSTM translator."""
    return _BASELINES[preset]


def fused(preset: Preset, topology: Topology, method: str) -> Experiment:
    """Two baselines that differ by seed, then their fusion."""
    fusion = FusionConfig(
        topology,
        method,
        start="random" if preset == "paper" else "warm",
        train=_AFTER_FUSION[preset],
    )
    return replace(baseline(preset), fusion=fusion)
