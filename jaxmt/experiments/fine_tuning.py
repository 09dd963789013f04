"""The recipe for training a saved model further, and the settings that such a run cannot use."""

from dataclasses import replace
from typing import Any

from jaxmt.config import recipes
from jaxmt.config.architecture import Architecture, FusedConfig
from jaxmt.config.fitting import is_chosen, unless_chosen
from jaxmt.config.settings import Experiment, FusionConfig, TrainConfig
from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.store.model import Model

_OF_NEW_MODELS = (
    "model",
    "source",
    "target",
    "glyphs",
    "partner",
    "data.placeholders",
    "data.keep",
    "target_from",
)
# Adam's rate times the model's width: a wider layer sums more updated weights into each output.
_TRANSFORMER_RATE, _RECURRENT_RATE = 0.05, 0.5
_HIGHEST_RATE = 2e-3  # however narrow the model
_EMBEDDING_RATE, _WARMUP_STEPS = 4, 100
_ADAM: dict[str, Any] = {"optimizer": "adam", "weight_decay": 0}  # as a saved model may have had
_OTHER_OPTIMIZERS = 0.2  # times the rate from scratch


def fine_tuning_settings(config: Experiment, architecture: Architecture) -> TrainConfig:
    """Give `config.train` rates that suit a trained model, in place of a preset's.

    A rate that the user chose, with `--set` or in a config file, stays.
    """
    train = config.train
    recipe: dict[str, Any] = {
        "learning_rate": _rate(architecture),
        "embedding_rate": min(train.embedding_rate, _EMBEDDING_RATE),
        "warmup_steps": min(train.warmup_steps, _WARMUP_STEPS) or _WARMUP_STEPS,
    }
    if train.optimizer == "muon":
        recipe |= _ADAM
    if train.optimizer in ("nag", "adadelta"):
        recipe["learning_rate"] = _OTHER_OPTIMIZERS * train.learning_rate
    unset = [name for name in recipe if f"train.{name}" not in config.given]
    if any(
        all(getattr(train, name) == getattr(preset, name) for name in unset)
        for preset in recipes.from_scratch()
    ):
        train = replace(train, **{name: recipe[name] for name in unset})
    notice(f"Fine-tuning at a learning rate of {train.learning_rate:.2g}.")
    return train


def fusion_settings(config: Experiment, fusion: FusionConfig, members: list[Model]) -> FusionConfig:
    """Suit a preset, which was made for its own members, to saved ones.

    LSTMs get their own recipe, and a pretrained member lowers the rate to that of fine-tuning.
    """
    if fusion.models and all(each.architecture.kind == "lstm" for each in members):
        fusion = _for_lstms(fusion, config.given)
    rates = [_rate(each.architecture) for each in members if "license" in each.provenance]
    is_preset = fusion.train.learning_rate in [
        each.learning_rate for each in recipes.after_fusion()
    ]
    if not (rates and is_preset) or "fusion.train.learning_rate" in config.given:
        return fusion
    rate = min(fusion.train.learning_rate, *rates)
    notice(f"Training the fusion at a learning rate of {rate:.2g}.")
    adam = {key: value for key, value in _ADAM.items() if f"fusion.train.{key}" not in config.given}
    return replace(fusion, train=replace(fusion.train, learning_rate=rate, **adam))


def overridden_by(config: Experiment, key: str) -> str | None:
    """The setting, if any, whose saved model leaves `key` with no effect."""
    if config.train.init_from:
        study = vars(config).keys() - vars(Experiment()).keys()
        cause, unused = "train.init_from", [*_OF_NEW_MODELS, "fusion", "train.init", *study]
    elif config.fusion and config.fusion.models and type(config) is Experiment:
        cause, unused = "fusion.models", [*_OF_NEW_MODELS, "train", "fusion.members", "direction"]
    elif config.target_from:
        cause, unused = "target_from", ["target"]
    else:
        return None
    return cause if any(f"{key}.".startswith(f"{group}.") for group in unused) else None


def refuse_unused_settings(config: Experiment) -> None:
    """Refuse each `--set` that a run from saved models would otherwise ignore."""
    for key in config.given:
        if key != "fusion" and (cause := overridden_by(config, key)):
            is_misplaced = cause == "fusion.models" and key.startswith("train.")
            advice = f"set fusion.{key}" if is_misplaced else "drop it"
            raise UserError(f"{key} would have no effect, since {cause} gives the model; {advice}.")


def _for_lstms(fusion: FusionConfig, given: tuple[str, ...]) -> FusionConfig:
    preset, suited = (
        recipes.fusion_of(r("default")) for r in (recipes.transformer, recipes.baseline)
    )
    if is_chosen("optimizer", fusion.train, preset.train, "fusion.train.", given):
        return fusion
    train = unless_chosen(fusion.train, preset.train, "fusion.train.", given, **vars(suited.train))
    return unless_chosen(replace(fusion, train=train), preset, "fusion.", given, wide=suited.wide)


def _rate(architecture: Architecture) -> float:
    if isinstance(architecture, FusedConfig):
        return min(map(_rate, architecture.members))
    width = getattr(architecture, "decoder_dim", architecture.feature_dim)
    rate = _TRANSFORMER_RATE if architecture.kind == "transformer" else _RECURRENT_RATE
    return min(rate / width, _HIGHEST_RATE)
