"""Every setting of a transliteration run. `--set jscm.order=3` reaches any of them."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from jaxmt.config.architecture import SingleConfig, SutskeverConfig
from jaxmt.config.recipes import rnnsearch_of
from jaxmt.config.settings import (
    MAX_BEAM,
    DataConfig,
    Direction,
    PositiveFloat,
    Preset,
    TrainConfig,
)

Order = Annotated[int, Field(ge=1, le=12)]


@dataclass(frozen=True)
class JSCMConfig:
    """The joint source-channel model."""

    order: Order = 8  # of the n-grams over aligned units
    # Units are cut into pieces of this many letters. None keeps them whole, as the paper does.
    unit_letters: PositiveInt | None = 1
    smoothing: PositiveFloat = 1  # times the discounts of Kneser-Ney


@dataclass(frozen=True)
class NCMConfig:
    """The noisy-channel model."""

    order: Order = 5  # of the language model over the target's characters
    phrase_units: Annotated[int, Field(ge=1, le=5)] = 3  # the most aligned units in a phrase
    aligner: Literal["phonemes", "hmm"] = "phonemes"  # what aligns letters with characters


@dataclass(frozen=True)
class CRFConfig:
    """The conditional random field."""

    epochs: PositiveInt = 4  # passes over the names
    learning_rate: PositiveFloat = 0.15  # the size of its updates


@dataclass(frozen=True)
class NeuralConfig:
    """An ensemble of translators over letters and characters."""

    model: SingleConfig  # each network's shape
    direction: Direction  # in which the answer is written; "both" has networks of each
    train: TrainConfig  # each network's training
    min_steps: NonNegativeInt = 1000  # a short list gets more epochs, up to 40, to take this many
    seeds: PositiveInt = 1  # networks trained in each direction
    checkpoints: PositiveInt = 1  # used of each network: the best, or so many of its last
    checkpoint_epochs: PositiveInt = 5  # epochs between those checkpoints
    beam: Annotated[int, Field(gt=0, le=MAX_BEAM)] = 10  # hypotheses kept at each step
    max_length: PositiveInt = 20  # longer names are left to the other systems

    def __post_init__(self) -> None:
        if self.train.init_from or self.train.validate_every:
            raise ValueError("init_from and validate_every are for translators")


_TRAIN = TrainConfig(
    init="frequencies",
    epochs=6,
    batch_tokens=2048,
    buckets=3,
    learning_rate=6e-3,
    embedding_rate=5,
    warmup_steps=50,
    clip_norm=1,
    dropout=0.1,
    label_smoothing=0.05,
)
_PLAIN = SutskeverConfig(source_embedding_dim=48, target_embedding_dim=64, dim=192)
_ATTENDING = rnnsearch_of(embeddings=(48, 64), states=(96, 128), attention=48, output=128)


@dataclass(frozen=True)
class Transliteration:
    """Several transliterators, and their combination."""

    data: DataConfig = DataConfig("sample:names", source="en", target="zh")  # the lists of names
    # Those to train.
    systems: tuple[str, ...] = (
        "jscm",
        "ncm",
        "crf",
        "agreement",
        "attention",
        "agreement_attention",
    )
    jscm: JSCMConfig = JSCMConfig()  # the joint source-channel model
    ncm: NCMConfig = NCMConfig()  # the noisy-channel model
    crf: CRFConfig = CRFConfig()  # the conditional random field
    # Networks without attention, in both directions.
    agreement: NeuralConfig = NeuralConfig(_PLAIN, "both", _TRAIN)
    # A network with attention.
    attention: NeuralConfig = NeuralConfig(_ATTENDING, "left-to-right", _TRAIN)
    # Networks with attention, in both directions.
    agreement_attention: NeuralConfig = NeuralConfig(_ATTENDING, "both", _TRAIN)
    # Combine the systems by rescoring. Dev chooses among the combinations and the systems alone.
    rescoring: bool = True
    # Combine them by a confusion network, for each of these aligners.
    networks: tuple[Literal["hmm", "ter", "cla", "ihmm"], ...] = ("hmm", "ter", "cla", "ihmm")
    # Further orders of JSCM and NCM, for the paper's table.
    compare_orders: tuple[Order, ...] = (2, 3)
    compare_aligners: bool = True  # add both of NCM's aligners to that table

    def __post_init__(self) -> None:
        if not self.systems:
            raise ValueError("systems must name one or more")
        if self.data.extra:
            raise ValueError("a transliterator learns from one list of names, so join yours")


def recipe(preset: Preset, source: str, target: str) -> Transliteration:
    """A preset's settings for one direction."""
    sample = "sample:generated-names" if preset == "smoke" else "sample:names"
    config = Transliteration(DataConfig(sample, source, target))
    if preset == "paper":
        return _as_in_the_paper(config)
    if source == "zh":  # a Chinese name has many spellings, so one seen once counts for less
        config = replace(config, jscm=JSCMConfig(smoothing=1.15), ncm=NCMConfig(order=6))
    if preset == "smoke":
        train = replace(_TRAIN, epochs=20, batch_tokens=512, buckets=1, learning_rate=2e-2)
        plain = SutskeverConfig(source_embedding_dim=16, target_embedding_dim=16, dim=64)
        attending = rnnsearch_of(embeddings=(16, 16), states=(32, 32), attention=16, output=32)
        config = replace(config, networks=("hmm",))
        return _with_networks(config, plain, attending, train, min_steps=0, checkpoint_epochs=20)
    if preset == "base":
        train = replace(_TRAIN, epochs=12, learning_rate=5e-3, dropout=0.3)
        attending = rnnsearch_of(embeddings=(48, 96), states=(128, 192), attention=64, output=192)
        larger = _with_networks(config, _PLAIN, attending, train, checkpoint_epochs=6)
        return replace(larger, agreement=config.agreement)
    return config


def _with_networks(
    config: Transliteration,
    plain: SingleConfig,
    attending: SingleConfig,
    train: TrainConfig,
    **settings: int,
) -> Transliteration:
    attention = NeuralConfig(attending, "left-to-right", train, **settings)
    return replace(
        config,
        agreement=replace(attention, model=plain, direction="both"),
        attention=attention,
        agreement_attention=replace(attention, direction="both"),
    )


def _as_in_the_paper(config: Transliteration) -> Transliteration:
    train = TrainConfig(
        epochs=100,
        batch_sentences=16,
        optimizer="adadelta",
        learning_rate=1,
        schedule="constant",
        clip_norm=1,
        dropout=0.6,
    )
    attending = rnnsearch_of(embeddings=(500, 500), states=(500, 500), attention=500, output=250)
    return replace(
        config,
        systems=("jscm", "ncm", "agreement", "attention"),
        jscm=JSCMConfig(order=2, unit_letters=None),
        ncm=NCMConfig(order=2),
        agreement=NeuralConfig(SutskeverConfig(), "both", train, checkpoints=20, beam=12),
        attention=NeuralConfig(attending, "left-to-right", train, beam=12),
        rescoring=False,
    )
