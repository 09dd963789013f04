"""Fitting a preset to a corpus: its vocabularies, its network and the length of its training.

The presets are written for Tatoeba and minutes. Every rule here is a power of the corpus's size
against Tatoeba's, and changes only a setting that still has its preset's value.
"""

import math
from dataclasses import asdict, replace
from typing import Any, TypeVar

from jaxmt.config import recipes
from jaxmt.config.architecture import SingleConfig
from jaxmt.config.settings import Experiment, MemberConfig, TextConfig, TrainConfig

Settings = TypeVar("Settings")
Keys = tuple[str, ...]

_TATOEBA_BYTES, _TATOEBA_TOKENS = 3.6e6, 6e5  # of both sides in UTF-8; of the longer side
_EPOCHS, _FEWEST_EPOCHS, _MOST_EPOCHS = 12, 2, 60  # with a budget of 1
_VALIDATIONS, _PATIENCE = 12, 4
_OVERFITTING_EPOCHS, _CONSISTENCY = 24, 1.5
_FUSION_SHARE = 0.25  # of the members' epochs
# From this much training, against the default's on Tatoeba: a factor for the widths, and a
# Transformer's layers.
_GROWTH = {0: (1, 3, 2), 3: (4 / 3, 4, 2), 8: (2, 6, 3), 40: (8 / 3, 6, 4)}


def fitted(config: Experiment, epoch_bytes: int) -> Experiment:
    """`config` as its budget would have it where an epoch's pairs have this many bytes."""
    preset, fusion = recipes.default_like(config.model), config.fusion
    is_demonstration = config.data.corpus.startswith("sample:") and "budget" not in config.given
    if not (config.budget and preset) or (is_demonstration and config.budget == 1):
        return config
    fit = _Fit(epoch_bytes / _TATOEBA_BYTES, config.budget, config.given)
    if config.train.init_from:
        return replace(config, train=fit.lengthened(config.train, preset.train, "train."))
    member, after = fit.member(config.member, ""), recipes.fusion_of(preset).train
    if fusion and fusion.models:
        train = fit.lengthened(fusion.train, after, "fusion.train.")
        return replace(config, fusion=replace(fusion, train=train))
    if fusion:
        width = member.model.feature_dim / preset.model.feature_dim
        epochs = _rounded(_FUSION_SHARE * member.train.epochs)
        train = fit.train(fusion.train, after, "fusion.train.", width, epochs)
        steps = member.train.max_steps and math.ceil(_FUSION_SHARE * member.train.max_steps)
        train = unless_chosen(train, after, "fusion.train.", config.given, max_steps=steps)
        fusion = replace(fusion, train=train)
    return replace(
        config,
        **vars(member),
        target=fit.text(config.target, preset.target, "target."),
        partner=config.partner and fit.member(config.partner, "partner."),
        fusion=fusion,
    )


def is_chosen(name: str, config: object, preset: object, prefix: str, given: Keys) -> bool:
    """Whether `--set`, or a config file that differs from its preset, gave a group's setting."""
    return prefix + name in given or getattr(config, name) != getattr(preset, name)


def unless_chosen(
    config: Settings, preset: Settings, prefix: str, given: Keys, **values: Any
) -> Settings:
    """A group of settings, with each of `values` that the user did not choose."""
    free = {k: v for k, v in values.items() if not is_chosen(k, config, preset, prefix, given)}
    return replace(config, **free)  # type: ignore[type-var]


class _Fit:
    """The rules, for a corpus `size` times Tatoeba's."""

    def __init__(self, size: float, budget: float, given: Keys) -> None:
        self.size, self.budget, self.given = size, budget, given
        self.epochs = budget * min(max(_EPOCHS / size**0.5, _FEWEST_EPOCHS), _MOST_EPOCHS)
        self.work = self.epochs * size / _EPOCHS  # against the default's on Tatoeba
        self.dropout, self.consistency = round(min(self.epochs / 80, 0.2), 2), 0.0
        if self.epochs >= _OVERFITTING_EPOCHS:
            # R-Drop takes each batch twice, so half the epochs cost as much.
            self.epochs, self.consistency = self.epochs / 2, _CONSISTENCY

    def member(self, config: MemberConfig, prefix: str) -> MemberConfig:
        if not (preset := recipes.default_like(config.model)):
            return config
        model = self.model(config.model, preset.model, f"{prefix}model.")
        width, epochs = model.feature_dim / preset.model.feature_dim, _rounded(self.epochs)
        return replace(
            config,
            source=self.text(config.source, preset.source, f"{prefix}source."),
            model=model,
            train=self.train(config.train, preset.train, f"{prefix}train.", width, epochs),
        )

    def lengthened(self, config: TrainConfig, preset: TrainConfig, prefix: str) -> TrainConfig:
        """Multiply the epochs of a saved model's training, whose size is settled, by the budget."""
        return unless_chosen(config, preset, prefix, self.given, epochs=preset.epochs * self.budget)

    def text(self, config: TextConfig, preset: TextConfig, prefix: str) -> TextConfig:
        if config.units != "subwords":  # a smaller vocabulary would make words unknown
            return config
        size = min(max(preset.vocabulary_size * self.size**0.4, 1000), 32_000)
        return unless_chosen(
            config, preset, prefix, self.given, vocabulary_size=int(round(size, -2))
        )

    def model(self, config: SingleConfig, preset: SingleConfig, prefix: str) -> SingleConfig:
        if config.kind == "rnnsearch":  # whose widths are those of its glyphs
            return config
        factor, *layers = _GROWTH[max(least for least in _GROWTH if least <= self.work)]
        sizes = {name: value for name, value in asdict(preset).items() if value}
        widths = {name: 32 * round(n * factor / 32) for name, n in sizes.items() if "dim" in name}
        # Widths and heads must agree, so one that the user chose settles them all.
        if not any(
            is_chosen(n, config, preset, prefix, self.given)
            for n in sizes
            if n in {*widths, "heads"}
        ):
            config = replace(config, **widths)
        if config.kind != "transformer":
            return config
        depths = dict(zip(("encoder_layers", "decoder_layers"), layers, strict=True))
        return unless_chosen(config, preset, prefix, self.given, **depths)

    def train(
        self, config: TrainConfig, preset: TrainConfig, prefix: str, width: float, epochs: float
    ) -> TrainConfig:
        """Fit a training of so many epochs, for a network `width` times the preset's."""
        batch = preset.batch_tokens * 2 ** min(max(round(math.log2(self.work) / 2), -2), 4)
        config = unless_chosen(config, preset, prefix, self.given, batch_tokens=int(batch))
        epoch = self.size * _TATOEBA_TOKENS / config.batch_tokens
        is_length_chosen = config.max_steps or is_chosen(
            "epochs", config, preset, prefix, self.given
        )
        return unless_chosen(
            config,
            preset,
            prefix,
            self.given,
            epochs=epochs,
            dropout=self.dropout,
            consistency=self.consistency,
            learning_rate=_rounded(preset.learning_rate / max(width, 1)),
            validate_every=max(int(round(self.epochs * epoch / _VALIDATIONS, -1)), 20),
            # Dev loss turns upward long before BLEU does.
            select_by="bleu",
            patience=None if is_length_chosen else _PATIENCE,
        )


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
