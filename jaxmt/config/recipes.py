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


def lstm_of_width(width: int, *, tied: bool = False) -> LSTMConfig:
    """One layer with every vector, the context included, `width` wide."""
    return LSTMConfig(
        source_embedding_dim=width,
        target_embedding_dim=width,
        encoder_dim=width // 2,
        decoder_dim=width,
        output_dim=width,
        tied=tied,
    )


_SMOKE = Experiment(
    data=DataConfig(corpus="sample:generated"),
    source=TextConfig(vocabulary_size=200),
    target=TextConfig(vocabulary_size=200),
    model=lstm_of_width(64),
    train=TrainConfig(
        epochs=6, batch_tokens=512, buckets=1, learning_rate=1e-2, warmup_steps=20, clip_norm=1
    ),
)

_DEFAULT = Experiment(
    source=TextConfig(vocabulary_size=6000),
    target=TextConfig(vocabulary_size=3800),
    model=lstm_of_width(256),
    train=TrainConfig(
        epochs=3,
        batch_tokens=1200,
        learning_rate=5e-3,
        warmup_steps=100,
        clip_norm=1,
        dropout=0.05,
        label_smoothing=0.1,
    ),
)

_BASE = Experiment(
    source=TextConfig(vocabulary_size=16000),
    target=TextConfig(vocabulary_size=8000),
    model=lstm_of_width(512, tied=True),
    train=TrainConfig(
        epochs=30,
        batch_tokens=8192,
        learning_rate=2e-3,
        warmup_steps=400,
        clip_norm=1,
        dropout=0.3,
        label_smoothing=0.1,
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
    "default": replace(_DEFAULT.train, epochs=1, learning_rate=1e-3, warmup_steps=30),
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
