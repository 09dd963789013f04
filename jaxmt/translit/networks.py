"""Training the neural transliterators, with the stages that train translators."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jaxmt.config.settings import DataConfig, Experiment, TextConfig
from jaxmt.config.transliteration import NeuralConfig
from jaxmt.data.batches import Batches
from jaxmt.data.corpus import Parallel
from jaxmt.data.preparation import encode_lines
from jaxmt.data.sequences import Pairs
from jaxmt.errors import UserError
from jaxmt.experiments.stages import Stages
from jaxmt.experiments.training_stages import Trained, TrainingStages
from jaxmt.io.folders import json_digest
from jaxmt.metrics.evaluation import TestSet
from jaxmt.runtime.startup import enable_compile_cache
from jaxmt.store.checkpoints import recent_models
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.translit.neural import spaced
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.systems import SYSTEMS

_SYMBOLS = TextConfig("tokens", vocabulary_size=100_000)
_VALIDATED_NAMES = 1000
_MOST_EPOCHS = 40


class SpacedNames:
    """The parts of names as a corpus, in which each letter or character is a token."""

    def __init__(self, training: TrainingPairs, data: DataConfig, max_length: int) -> None:
        pairs = [pair for pair in training.aligned_pairs if max(map(len, pair)) <= max_length]
        if not pairs:
            raise UserError(f"Every training name is longer than max_length, {max_length}.")
        dev = [(name, answers[0]) for name, answers in training.dev.items()] or pairs
        self.longest = max(len(source) for source, _ in pairs)
        read, written = ([spaced(pair[side]) for pair in pairs] for side in (0, 1))
        fit = partial(Pipeline.fit, placeholders=False)
        self._source = fit(read, _SYMBOLS, data.source, is_source=True)
        self._target = fit(written, _SYMBOLS, data.target, is_source=False)
        source, target = encode_lines(self._source, read), encode_lines(self._target, written)
        self.encoded = Pairs((source,), target, np.arange(len(pairs)))
        sources, targets = zip(*dev[:: 1 + len(dev) // _VALIDATED_NAMES], strict=True)
        self.dev = Parallel([*map(spaced, sources)], [[*map(spaced, targets)]])
        self.key: dict[str, Any] = {"names": json_digest(pairs)}
        self.test_sets, self.test_digest = list[TestSet](), ""

    def pipeline(self, config: TextConfig, *, is_source: bool) -> Pipeline:
        return self._source if is_source else self._target

    def pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        return self.encoded


def train_networks(
    system: str, names: SpacedNames, config: NeuralConfig, stages: Stages
) -> list[Model]:
    """Train the system's ensemble. A network that two systems share is trained once."""
    enable_compile_cache()
    per_epoch = Batches(names.encoded, config.train).per_epoch
    train = replace(
        config.train,
        epochs=max(config.train.epochs, min(config.min_steps / per_epoch, _MOST_EPOCHS)),
        validate_every=config.checkpoint_epochs * per_epoch,
        keep_checkpoints=config.checkpoints,
    )
    experiment = Experiment(
        source=_SYMBOLS,
        target=_SYMBOLS,
        model=config.model,
        train=train,
        direction=config.direction,
    )
    # The ensemble needs checkpoints that a training which kept fewer has deleted.
    names.key["checkpoints"] = config.checkpoints
    training = TrainingStages(experiment, names, stages)
    training.reads_checkpoints = config.checkpoints > 1
    training.train_group = f"{system}.train"
    label, member = SYSTEMS[system].label, experiment.member
    trained = [
        each
        for seed in range(config.seeds)
        for each in training.each_direction(label, member.reseeded(2 * seed))
    ]
    return [_for_names(model, config.beam) for each in trained for model in _kept(each, config)]


def _kept(trained: Trained, config: NeuralConfig) -> list[Model]:
    assert trained.stage is not None
    return recent_models(trained.stage) if config.checkpoints > 1 else [trained.model]


def _for_names(model: Model, beam: int) -> Model:
    """The model with no length penalty, and with no limit that would cut a name into pieces."""
    decode = replace(model.decode, beam=beam, length_penalty=0)
    return replace(model, decode=decode, source_limit=None)
