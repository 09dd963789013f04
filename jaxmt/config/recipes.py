"""The four presets of each architecture, and of fusing."""

from dataclasses import replace

from jaxmt.config.architecture import (
    LSTMConfig,
    RNNSearchConfig,
    SingleConfig,
    Topology,
    TransformerConfig,
)
from jaxmt.config.settings import (
    DataConfig,
    DecodeConfig,
    Experiment,
    FusionConfig,
    GlyphConfig,
    GlyphMethod,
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


def rnnsearch_of(
    *, embeddings: tuple[int, int], states: tuple[int, int], attention: int, output: int
) -> RNNSearchConfig:
    """Each pair is the encoder's width and the decoder's."""
    return RNNSearchConfig("rnnsearch", *embeddings, *states, attention, output)


_BASE_BUDGET = 4

_ADAM = TrainConfig(init="frequencies", clip_norm=1, label_smoothing=0.1)

_SMOKE = Experiment(
    data=DataConfig(corpus="sample:generated"),
    source=TextConfig(vocabulary_size=80),
    target=TextConfig(vocabulary_size=200),
    model=lstm_of_width(64),
    train=replace(
        _ADAM,
        epochs=3,
        batch_tokens=512,
        buckets=1,
        learning_rate=1e-2,
        embedding_rate=5,
        warmup_steps=20,
        validate_every=1000,
    ),
)

# As they stand, the default presets suit the sample. `fitting` adapts them to any other corpus.
_DEFAULT = Experiment(
    budget=1,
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

_SHORT = replace(_DEFAULT, train=replace(_DEFAULT.train, epochs=1.5))

_BASELINES = {
    "smoke": _SMOKE,
    "default": _SHORT,
    "base": replace(_SHORT, budget=_BASE_BUDGET),
    "paper": _PAPER,
}

# Two of these, their fusion and its controls must fit in ten minutes on two cores.
_TRANSFORMER = replace(
    _DEFAULT,
    model=TransformerConfig(
        encoder_layers=3, decoder_layers=2, dim=192, heads=4, feedforward_dim=512, norm="pre"
    ),
    train=replace(
        _ADAM,
        epochs=3,
        batch_tokens=2048,
        buckets=6,
        pack=True,
        optimizer="muon",
        learning_rate=6e-3,
        warmup_steps=60,
        weight_decay=0.1,
        dropout=0.03,
    ),
)

# A fusion's batches stay as its members', so that a control compiles nothing.
_OF_LSTMS = FusionConfig(
    train=replace(
        _DEFAULT.train, epochs=0.6, learning_rate=1.5e-3, embedding_rate=8, warmup_steps=30
    )
)
_OF_TRANSFORMERS = FusionConfig(
    wide=True,  # their output layers use all of their width, and the LSTMs' only half
    train=replace(_TRANSFORMER.train, epochs=0.5, learning_rate=3e-4, warmup_steps=20, dropout=0.1),
)
_AFTER_FIXED_FUSION = {
    "smoke": replace(_SMOKE.train, epochs=1, learning_rate=2e-3, warmup_steps=5),
    "paper": _PAPER.train,
}

_CHARACTERS = TextConfig("characters", vocabulary_size=6186)

_RNNSEARCH = replace(
    _DEFAULT,
    model=rnnsearch_of(embeddings=(256, 128), states=(96, 192), attention=64, output=128),
)

_RNNSEARCHES = {
    "smoke": replace(
        _SMOKE, model=rnnsearch_of(embeddings=(64, 32), states=(32, 64), attention=32, output=32)
    ),
    "default": _RNNSEARCH,
    "base": Experiment(
        model=rnnsearch_of(embeddings=(620, 512), states=(512, 512), attention=512, output=256),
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
    ),
    # Cai and Xiong state neither their rate nor their dropout, nor how long they trained.
    "paper": replace(
        _PAPER,
        data=DataConfig(max_length=120, max_target_length=80, placeholders=False),
        model=RNNSearchConfig(),
        train=TrainConfig(
            epochs=1000,
            batch_sentences=120,
            buckets=8,
            learning_rate=5e-4,
            schedule="plateau",
            plateau_shrink=0.5,
            clip_norm=1,
            dropout=0.5,
        ),
    ),
}

_TRANSFORMERS = {
    "smoke": replace(
        _SMOKE,
        model=TransformerConfig(
            encoder_layers=1, decoder_layers=1, dim=64, heads=4, feedforward_dim=128, norm="pre"
        ),
        train=replace(_SMOKE.train, learning_rate=5e-3, dropout=0),
    ),
    "default": _TRANSFORMER,
    "base": replace(_TRANSFORMER, budget=_BASE_BUDGET),
    # The base model of Vaswani et al.
    "paper": Experiment(
        data=DataConfig(max_length=256, placeholders=False),
        source=TextConfig(vocabulary_size=32000),
        target=TextConfig(vocabulary_size=32000),
        model=TransformerConfig(tied=True),
        train=TrainConfig(
            epochs=1000,
            max_steps=100_000,
            batch_tokens=25_000,
            buckets=8,
            learning_rate=(512 * 4000) ** -0.5,
            schedule="inverse_sqrt",
            warmup_steps=4000,
            label_smoothing=0.1,
        ),
        decode=DecodeConfig(beam=4, length_penalty=0.6, max_len_a=1, max_len_b=50),
    ),
}


def from_scratch() -> list[TrainConfig]:
    """List the shipped settings for training from a random initialisation."""
    families = _BASELINES, _RNNSEARCHES, _TRANSFORMERS
    return [TrainConfig(), *(config.train for each in families for config in each.values())]


def baseline(preset: Preset) -> Experiment:
    """One LSTM translator."""
    return _BASELINES[preset]


def after_fusion() -> list[TrainConfig]:
    """List the shipped settings for training a fusion."""
    return [_OF_LSTMS.train, _OF_TRANSFORMERS.train, *_AFTER_FIXED_FUSION.values()]


def default_like(model: SingleConfig) -> Experiment | None:
    """The default preset of a network's architecture, if it has one."""
    presets = _SHORT, _RNNSEARCH, _TRANSFORMER
    return next((each for each in presets if each.model.kind == model.kind), None)


def fused(
    preset: Preset, topology: Topology, method: str, member: Experiment | None = None
) -> Experiment:
    """Two of `member`, by default the baseline, that differ by seed, then their fusion."""
    member = member or baseline(preset)
    fusion = replace(fusion_of(member), topology=topology, method=method)
    if preset in _AFTER_FIXED_FUSION:
        fusion = replace(fusion, train=_AFTER_FIXED_FUSION[preset])
    return replace(member, fusion=replace(fusion, start="random") if preset == "paper" else fusion)


def fusion_of(member: Experiment) -> FusionConfig:
    """The default recipe for fusing members of this architecture."""
    return _OF_TRANSFORMERS if member.model.kind == "transformer" else _OF_LSTMS


def for_study(preset: Preset, config: Experiment) -> Experiment:
    """Lengthen the default preset's training, since half-trained members flatter every fusion."""
    if preset != "default" or config.fusion is None:
        return config
    return replace(
        config,
        budget=None,
        train=replace(config.train, epochs=3),
        partner=config.partner
        and replace(config.partner, train=replace(config.partner.train, epochs=3)),
        fusion=replace(config.fusion, train=replace(config.fusion.train, epochs=1)),
    )


def rnnsearch(preset: Preset, glyphs: GlyphMethod = "none") -> Experiment:
    """RNNSearch on characters, with one of Cai and Xiong's uses of their shapes."""
    use = GlyphConfig(glyphs, scale=1, centered=False) if preset == "paper" else GlyphConfig(glyphs)
    return replace(_RNNSEARCHES[preset], source=_CHARACTERS, glyphs=use)


def transformer(preset: Preset) -> Experiment:
    return _TRANSFORMERS[preset]


def mixed(preset: Preset) -> Experiment:
    """An LSTM on subwords, a Transformer on characters and their glyphs, and their fusion."""
    partner = replace(transformer(preset).member, source=_CHARACTERS)
    glyphs = rnnsearch(preset, "auxiliary").glyphs
    return replace(fused(preset, "N-N", "concat"), partner=replace(partner, glyphs=glyphs))
