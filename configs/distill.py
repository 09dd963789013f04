"""Distil a teacher into a small Transformer, and export that to CTranslate2.

python -m jaxmt.main --config configs/distill.py [--set distill.teacher=MODEL]

By default the teacher is the fusion of configs/nn_concat.py, which is trained or reused first.
docs/exporting.md has the settings.
"""

from dataclasses import replace

from jaxmt.config import recipes
from jaxmt.config.architecture import TransformerConfig
from jaxmt.config.settings import Distillation, DistillConfig, Preset

# The encoder runs once a line and the decoder once a token, so depth goes to the encoder.
_LAYERS = {"smoke": (2, 1), "default": (4, 1), "base": (6, 2), "paper": (12, 1)}


def get_config(preset: Preset) -> Distillation:
    usual = recipes.transformer(preset)
    assert isinstance(usual.model, TransformerConfig)
    encoder, decoder = _LAYERS[preset]
    student = replace(
        usual,
        model=replace(usual.model, encoder_layers=encoder, decoder_layers=decoder),
        # A student grows surer than the references warrant, so dev loss would stop it early.
        train=replace(usual.train, select_by="bleu"),
        decode=replace(usual.decode, beam=1),
    )
    return Distillation(**vars(student), distill=DistillConfig(recipe=f"nn_concat:{preset}"))
