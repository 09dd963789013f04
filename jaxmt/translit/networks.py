"""Training the neural transliterators, on the workbench that trains translators."""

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

    def __init__(self, lessons: TrainingPairs, data: DataConfig, max_length: int) -> None:
        pairs = [pair for pair in lessons.aligned_pairs if max(map(len, pair)) <= max_length]
        if not pairs:
            raise UserError(f"Every training name is longer than max_length, {max_length}.")
        dev = [(name, answers[0]) for name, answers in lessons.dev.items()] or pairs
        self.longest = max(len(source) for source, _ in pairs)
        self._languages = data.target, data.source
        self._sides = [[spaced(pair[side]) for pair in pairs] for side in (1, 0)]
        sources, targets = zip(*dev[:: 1 + len(dev) // _VALIDATED_NAMES], strict=True)
        self.dev = Parallel([*map(spaced, sources)], [[*map(spaced, targets)]])
        self.key: dict[str, Any] = {"names": json_digest([pairs, self.dev])}
        self.test_sets, self.test_digest = list[TestSet](), ""

    def pipeline(self, config: TextConfig, *, is_source: bool) -> Pipeline:
        lines, language = self._sides[is_source], self._languages[is_source]
        return Pipeline.fit(lines, config, language, is_source=is_source, placeholders=False)

    def pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        written, read = map(encode_lines, (target, *sources), self._sides)
        return Pairs((read,), written, np.arange(len(written)))


def train_networks(
    system: str, names: SpacedNames, config: NeuralConfig, stages: Stages
) -> list[Model]:
    """Every checkpoint that the system's ensemble holds. Systems share what they have in common."""
    enable_compile_cache()
    pipeline = partial(names.pipeline, _SYMBOLS)
    pairs = names.pairs((pipeline(is_source=True),), pipeline(is_source=False))
    per_epoch = Batches(pairs, config.train).per_epoch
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
    bench = TrainingStages(experiment, names, stages)
    bench.train_group = f"{system}.train"
    trained = [
        each
        for seed in range(config.seeds)
        for each in bench.each_direction(
            SYSTEMS[system].label, experiment.member.reseeded(2 * seed)
        )
    ]
    return [_for_names(model, config.beam) for each in trained for model in _kept(each, config)]


def _kept(trained: Trained, config: NeuralConfig) -> list[Model]:
    assert trained.stage is not None
    return recent_models(trained.stage) if config.checkpoints > 1 else [trained.model]


def _for_names(model: Model, beam: int) -> Model:
    """Scores are plain log-probabilities, and a name is never cut into pieces."""
    decode = replace(model.decode, beam=beam, length_penalty=0)
    return replace(model, decode=decode, source_limit=None)
