"""Going through a run without building anything, to list the stages that it needs.

The run's own code names each stage. One that is missing gives a stand-in, so that the later stages
are named too; their keys then match nothing, and rightly, since what they need is yet to be built.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from jaxmt.config.reference import Setting, resolved
from jaxmt.config.settings import (
    DecodeConfig,
    Experiment,
    FusionConfig,
    MemberConfig,
    TextConfig,
    TrainConfig,
)
from jaxmt.console import notice
from jaxmt.data.training_sets import TrainingSet
from jaxmt.experiments.fine_tuning import overridden_by
from jaxmt.experiments.runner import (
    check_settings,
    read_corpus,
    train_systems,
    with_synthetic_pairs,
)
from jaxmt.experiments.stages import DryStages, Unbuilt
from jaxmt.experiments.training_stages import Trained, TrainingData, TrainingStages
from jaxmt.inference.backend import Models
from jaxmt.io.folders import json_digest
from jaxmt.metrics.evaluation import SystemOutput
from jaxmt.store.model import Model, shared_pipelines
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import means_chinese


def rehearse(config: Experiment, stages: DryStages) -> list[Setting]:
    """Note in `stages` what the run needs, and give the settings that it would use."""
    check_settings(config)
    corpus = read_corpus(config, stages)
    training = with_synthetic_pairs(_Rehearsal(config, corpus, stages), config, corpus)
    assert isinstance(training, _Rehearsal)
    with suppress(Unbuilt):  # a study's own tables, and an export, have no stand-in
        training.used["decode"] = training.with_decoding(
            train_systems(training, corpus).best
        ).decode
    settings = resolved(replace(training.config, **training.used))
    return [setting for setting in settings if not overridden_by(config, setting.key)]


class _UntrainedModel(Model):
    @cached_property
    def digest(self) -> str:
        return json_digest([self.lineage, self.decode])


class _UnbuiltVocabularies:
    """A corpus that gives a stand-in for each vocabulary that it lacks."""

    def __init__(self, corpus: TrainingData, config: Experiment) -> None:
        self._corpus, self._data = corpus, config.data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._corpus, name)

    def pipeline(self, config: TextConfig, *, is_source: bool) -> Pipeline:
        with suppress(Unbuilt):
            return self._corpus.pipeline(config, is_source=is_source)
        language = self._data.source if is_source else self._data.target
        entries = (json_digest(config),)
        return Pipeline(language, config.units, is_source, entries, means_chinese(language))


class _Rehearsal(TrainingStages):
    def __init__(self, config: Experiment, corpus: TrainingData, stages: DryStages) -> None:
        super().__init__(config, _UnbuiltVocabularies(corpus, config), stages)
        self._dry = stages
        self.used: dict[str, Any] = {}  # the groups of settings that the plan resolves further

    def translated(
        self, name: str, lines: Callable[[], Iterable[str]], models: Models, **settings: Any
    ) -> TrainingSet:
        stage = json_digest([name, [model.digest for model in models], settings])
        if any(isinstance(model, _UntrainedModel) for model in models):
            self._dry.note("translate", name, Path(stage))
        else:
            with suppress(Unbuilt):
                return super().translated(name, lines, models, **settings)
        # Each line stands for a translation of its own size, to which settings may be fitted.
        notice(f"{name} is yet to be made, so any setting that is fitted to its size is a guess.")
        return TrainingSet(name, lambda: chain([(stage, stage)], ((one, one) for one in lines())))

    def with_decoding(self, trained: Trained) -> Model:
        with suppress(Unbuilt):
            return super().with_decoding(trained)
        return trained.model

    def assessed(self, name: str, models: Models, section: str = "") -> SystemOutput:
        with suppress(Unbuilt):
            return super().assessed(name, models, section)
        return SystemOutput(name, {})

    def dev_scores(self, trained: Trained) -> dict[str, float]:
        with suppress(Unbuilt):
            if not isinstance(trained.model, _UntrainedModel):
                return super().dev_scores(trained)
        return {"loss": 0, "bleu": 100}  # so that it is chosen, and no notice says otherwise

    def member(self, name: str, config: MemberConfig, *others: Any) -> Trained:  # type: ignore[override]
        try:
            return super().member(name, config, *others)
        except Unbuilt as unbuilt:
            source = self.corpus.pipeline(config.source, is_source=True)
            target = self._lent_target or self.corpus.pipeline(self.config.target, is_source=False)
            blank = Model(config.model, (source,), target, DecodeConfig())
            return self._stand_in(name, unbuilt, [blank], config.train)

    def continued(self, name: str, origin: Trained, settings: TrainConfig, group: str) -> Trained:
        self.used |= {"train": settings} if group == "train" else {}
        try:
            return super().continued(name, origin, settings, group)
        except Unbuilt as unbuilt:
            return self._stand_in(name, unbuilt, [origin.model], settings)

    def fused(self, name: str, members: Sequence[Trained], config: FusionConfig) -> Trained:
        self.used |= {"fusion": config} if type(self.config) is Experiment else {}
        try:
            return super().fused(name, members, config)
        except Unbuilt as unbuilt:
            return self._stand_in(name, unbuilt, [each.model for each in members], config.train)

    def _stand_in(
        self, name: str, unbuilt: Unbuilt, origins: Sequence[Model], settings: TrainConfig
    ) -> Trained:
        first, (sources, _) = origins[0], shared_pipelines(origins)
        with suppress(Unbuilt):
            self.corpus.pairs(sources, first.target)
        provenance = {"config": {"train": asdict(settings)}, "lineage": unbuilt.stage}
        model = _UntrainedModel(
            first.architecture, sources, first.target, first.decode, 1, provenance
        )
        return Trained(name, model)
