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

_TATOEBA_BYTES, _TATOEBA_TOKENS = 3.6e6, 6e5  # of both sides in UTF-8; of the longer side
_EPOCHS, _FEWEST_EPOCHS, _MOST_EPOCHS = 12, 2, 60  # with a budget of 1
_VALIDATIONS, _PATIENCE = 12, 4
_OVERFITTING_EPOCHS, _CONSISTENCY = 24, 1.5
_FUSION_SHARE = 0.25  # of the members' epochs
# From this much training, against the default's on Tatoeba: a factor for the widths, and a
# Transformer's layers.
_GROWTH = {0: (1, 3, 2), 3: (4 / 3, 4, 2), 8: (2, 6, 3), 40: (8 / 3, 6, 4)}


def fitted(config: Experiment, corpus_bytes: int) -> Experiment:
    """`config` as its budget would have it on training pairs of this many bytes."""
    is_demonstration = config.data.corpus.startswith("sample:") and "budget" not in config.given
    if not config.budget or (is_demonstration and config.budget == 1):
        return config
    is_new = not (config.train.init_from or (config.fusion and config.fusion.models))
    if not (is_new and (preset := recipes.default_like(config.model))):
        return config
    fit = _Fit(corpus_bytes / _TATOEBA_BYTES, config.budget, config.given)
    member, fusion = fit.member(config.member, ""), config.fusion
    if fusion:
        usual = recipes.fused("default", "N-N", "concat", preset).fusion
        assert usual is not None
        width = member.model.feature_dim / preset.model.feature_dim
        epochs = round(_FUSION_SHARE * member.train.epochs, 2) or member.train.epochs
        train = fit.train(fusion.train, usual.train, "fusion.train.", width, epochs)
        fusion = replace(fusion, train=train)
    return replace(
        config,
        **vars(member),
        target=fit.text(config.target, preset.target, "target."),
        partner=config.partner and fit.member(config.partner, "partner."),
        fusion=fusion,
    )


class _Fit:
    """The rules, for a corpus `size` times Tatoeba's. Each leaves the `given` keys alone."""

    def __init__(self, size: float, budget: float, given: tuple[str, ...]) -> None:
        self.size, self.given = size, given
        self.epochs = budget * min(max(_EPOCHS / size**0.5, _FEWEST_EPOCHS), _MOST_EPOCHS)
        self.work = self.epochs * size / _EPOCHS
        self.dropout = round(min(self.epochs / 80, 0.3), 2)
        self.consistency = _CONSISTENCY if self.epochs >= _OVERFITTING_EPOCHS else 0
        if self.consistency:  # which takes each batch twice
            self.epochs, self.dropout = self.epochs / 2, 0.2

    def member(self, config: MemberConfig, prefix: str) -> MemberConfig:
        if not (preset := recipes.default_like(config.model)):
            return config
        model = self.model(config.model, preset.model, f"{prefix}model.")
        width = model.feature_dim / preset.model.feature_dim
        return replace(
            config,
            source=self.text(config.source, preset.source, f"{prefix}source."),
            model=model,
            train=self.train(
                config.train, preset.train, f"{prefix}train.", width, round(self.epochs, 1) or 0.1
            ),
        )

    def text(self, config: TextConfig, preset: TextConfig, prefix: str) -> TextConfig:
        if config.units != "subwords":  # a smaller vocabulary would make words unknown
            return config
        size = min(max(preset.vocabulary_size * self.size**0.4, 1000), 32_000)
        return self._unless_chosen(config, preset, prefix, vocabulary_size=int(round(size, -2)))

    def model(self, config: SingleConfig, preset: SingleConfig, prefix: str) -> SingleConfig:
        if config.kind == "rnnsearch":  # whose widths are those of its glyphs
            return config
        factor, *layers = _GROWTH[max(least for least in _GROWTH if least <= self.work)]
        sizes = {name: value for name, value in asdict(preset).items() if value}
        widths = {name: 32 * round(n * factor / 32) for name, n in sizes.items() if "dim" in name}
        # Widths and heads must agree, so one that the user chose settles them all.
        if not any(
            self._chosen(config, preset, prefix, n) for n in sizes if n in {*widths, "heads"}
        ):
            config = replace(config, **widths)
        if config.kind != "transformer":
            return config
        depths = dict(zip(("encoder_layers", "decoder_layers"), layers, strict=True))
        return self._unless_chosen(config, preset, prefix, **depths)

    def train(
        self, config: TrainConfig, preset: TrainConfig, prefix: str, width: float, epochs: float
    ) -> TrainConfig:
        """Fit a training of so many epochs, for a network `width` times the preset's."""
        batch = preset.batch_tokens * 2 ** min(max(round(math.log2(self.work) / 2), -2), 4)
        config = self._unless_chosen(config, preset, prefix, batch_tokens=int(batch))
        epoch = self.size * _TATOEBA_TOKENS / config.batch_tokens
        is_length_chosen = config.max_steps or self._chosen(config, preset, prefix, "epochs")
        return self._unless_chosen(
            config,
            preset,
            prefix,
            epochs=epochs,
            dropout=self.dropout,
            consistency=self.consistency,
            learning_rate=float(f"{preset.learning_rate / max(width, 1):.2g}"),
            validate_every=max(int(round(self.epochs * epoch / _VALIDATIONS, -1)), 20),
            # Dev loss turns upward long before BLEU does.
            select_by="bleu",
            patience=None if is_length_chosen else _PATIENCE,
        )

    def _chosen(self, config: object, preset: object, prefix: str, name: str) -> bool:
        """Whether `--set` or a config file gave a setting."""
        return prefix + name in self.given or getattr(config, name) != getattr(preset, name)

    def _unless_chosen(
        self, config: Settings, preset: Settings, prefix: str, **values: Any
    ) -> Settings:
        free = {k: v for k, v in values.items() if not self._chosen(config, preset, prefix, k)}
        return replace(config, **free)  # type: ignore[type-var]
