"""The stages that train, fuse and evaluate. Runs and studies are a few calls to these."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from jaxmt.config.settings import (
    DecodeConfig,
    Experiment,
    FusionConfig,
    MemberConfig,
    Precision,
    TextConfig,
    TrainConfig,
)
from jaxmt.console import notice
from jaxmt.data.corpus import Parallel
from jaxmt.data.sequences import Pairs
from jaxmt.data.training_sets import TrainingSet
from jaxmt.experiments.assessment import assess
from jaxmt.experiments.extension import Extent, adopt, inherit, tidied_twin, without_extent
from jaxmt.experiments.parallel import run_parallel
from jaxmt.experiments.shortlisting import shortlisted
from jaxmt.experiments.stages import Stages
from jaxmt.experiments.synthetic import translated
from jaxmt.fusion.build import plugin_code
from jaxmt.inference.backend import Models
from jaxmt.inference.translator import Translator
from jaxmt.io.folders import json_digest, remove_folder
from jaxmt.io.writing import write_lines
from jaxmt.metrics.evaluation import SystemOutput, TestSet
from jaxmt.metrics.trace import Trace
from jaxmt.runtime.hosts import on_first
from jaxmt.runtime.startup import describe_machine, make_room_for_programs
from jaxmt.store.checkpoints import checkpoint_folder, checkpoint_steps, load_model
from jaxmt.store.model import Model, shared_pipelines
from jaxmt.text.pipeline import Pipeline
from jaxmt.training.faults import check_learnt, explained_faults
from jaxmt.training.fresh_start import fresh_model, widened
from jaxmt.training.fusing import fuse
from jaxmt.training.glyph_features import GlyphFeatures
from jaxmt.training.log import read_log
from jaxmt.training.loop import train, validate
from jaxmt.training.trainer import Trainer

Start = tuple[Model, dict[str, Any]]  # the model at step 0, and options for its `Trainer`


class Trained(NamedTuple):
    name: str
    model: Model
    stage: Path | None = None  # with its log and checkpoints, unless the model came from elsewhere


class TrainingData(Protocol):
    """Training, dev and test data: a corpus of sentences, or a list of names."""

    key: dict[str, Any]  # all that decides what is learnt, apart from dev
    dev: Parallel
    test_sets: list[TestSet]
    test_digest: str

    def pipeline(self, config: TextConfig, *, is_source: bool) -> Pipeline: ...

    def pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs: ...


class TrainingStages:
    """Trains, fuses and evaluates models on one corpus, each in a cached stage."""

    def __init__(self, config: Experiment, corpus: TrainingData, stages: Stages) -> None:
        self.config, self.corpus, self.stages = config, corpus, stages
        self.on_training: Callable[[Path], None] = lambda stage: None
        self.later_work = 0.0  # the training that follows a member's, in multiples of that
        self.train_group = "train"  # where the user finds `config.train`
        self._lent_target = load_model(config.target_from).target if config.target_from else None
        self.reads_checkpoints = False  # if not, those of a finished training may be deleted

    def beside(self, config: Experiment, corpus: TrainingData) -> Self:
        """The stages of another config or corpus, within the same run."""
        other = type(self)(config, corpus, self.stages)
        other.on_training = self.on_training
        return other

    def translated(
        self, name: str, lines: Callable[[], Iterable[str]], models: Models, **settings: Any
    ) -> TrainingSet:
        """Make synthetic pairs, each a line and the models' translation of it."""
        return translated(name, lines, Translator(models), self.stages, **settings)

    def member(self, name: str, config: MemberConfig, right_to_left: bool = False) -> Trained:
        """Train a translator from a random initialisation."""
        right_to_left |= self.config.direction == "right-to-left"
        source = self.corpus.pipeline(config.source, is_source=True)
        target = self._lent_target or self.corpus.pipeline(self.config.target, is_source=False)
        glyphs = GlyphFeatures.of(config, source)

        def start(folder: Path) -> Start:
            pairs = self.corpus.pairs((source,), target)
            model = fresh_model(config.model, source, target, pairs, config.train)
            model = replace(model, right_to_left=right_to_left)
            if glyphs is None:
                return model, {}
            on_first(lambda: glyphs.record(folder, name))
            return glyphs.started(model), {"auxiliaries": glyphs.auxiliaries()}

        key: dict[str, Any] = {"model": config.model, "pipelines": json_digest([source, target])}
        key |= {"glyphs": glyphs.key} if glyphs else {}
        key |= plugin_code(config.model)
        key |= {"direction": "right-to-left"} if right_to_left else {}
        group = "partner.train" if self._is_partner(config) else self.train_group
        return self._train("train", name, key, start, config.train, group)

    def each_direction(self, name: str, config: MemberConfig) -> list[Trained]:
        """Train a translator for each direction that the experiment asks for."""
        if self.config.direction != "both":
            return [self.member(name, config)]
        return run_parallel(
            partial(self.member, f"{name}, {direction}", config.reseeded(index), index == 1)
            for index, direction in enumerate(["left to right", "right to left"])
        )

    def continued(self, name: str, origin: Trained, settings: TrainConfig, group: str) -> Trained:
        """Train a model further, with a fresh optimiser and schedule."""
        key, settings = {"from": origin.model.digest}, replace(settings, init_from=None)
        start: Start = origin.model, {}
        return self._train("train", name, key, lambda _: start, settings, group, [origin.model])

    def fused(self, name: str, members: Sequence[Trained], config: FusionConfig) -> Trained:
        models = [member.model for member in members]

        def start(folder: Path) -> Start:
            pairs = self.corpus.pairs(shared_pipelines(models)[0], models[0].target)
            return fuse(models, config, pairs), {"freeze_members": config.freeze_members}

        # The members stand in the key by their digests, and the training settings apart.
        how = replace(config, members=len(models), models=(), seed_step=1, train=TrainConfig())
        key = {"members": [model.digest for model in models], "fusion": how, **plugin_code(how)}
        return self._train("fuse", name, key, start, config.train, "fusion.train", models)

    def with_decoding(self, trained: Trained) -> Model:
        """Give a trained model the config's decoding settings and any shortlist, for search."""
        usual = asdict(DecodeConfig())
        given = {
            name: value
            for name, value in asdict(self.config.decode).items()
            if value != usual[name] or f"decode.{name}" in self.config.given
        }
        config, model = self.config, trained.model
        model = replace(model, decode=replace(model.decode, **given))
        # A saved model knows more words than this corpus has, and a study compares exact searches.
        if config.train.init_from or (config.fusion and config.fusion.models):
            return model
        if type(config) is not Experiment:
            return model
        return shortlisted(trained.name, model, self.corpus, self.stages)

    def output(self, *parts: Trained, name: str = "", section: str = "") -> SystemOutput:
        """Translate the test sets with a model, or with an ensemble of several."""
        models = [self.with_decoding(part) for part in parts]
        output = self.assessed(name or parts[0].name, models, section)
        if len(parts) > 1 or parts[0].stage is None:
            return output
        origin = models[0].provenance
        facts = {"updates": origin["updates"], "tokens/s": origin["tokens_per_second"]}
        log = read_log(parts[0].stage)
        curve = [each | {"step": each["step"] + origin["earlier_updates"]} for each in log]
        return replace(output, facts={**output.facts, **facts}, curve=curve)

    def assessed(self, name: str, models: Models, section: str = "") -> SystemOutput:
        """Translate the test sets with models just as they are."""
        is_export = not isinstance(models[0], Model)  # whose precision is fixed
        precision: Precision = "auto" if is_export else self.config.train.precision

        def translate(folder: Path) -> None:
            notice(f"{name}: translating {', '.join(each.name for each in self.corpus.test_sets)}.")
            make_room_for_programs()
            found = assess(name, Translator(models, precision=precision), self.corpus.test_sets)
            record = {
                key: getattr(found, key) for key in ("hypotheses", "facts", "provenance", "traces")
            }
            text = json.dumps(record, default=np.ndarray.tolist)
            on_first(lambda: write_lines(folder / "output.json", [text]))

        machine = on_first(describe_machine)  # rounding and speed depend on it
        digests = [model.digest for model in models]
        key = {"models": digests, "test": self.corpus.test_digest, "machine": machine}
        key |= {} if precision == "auto" else {"precision": precision}
        stage = self.stages.build("evaluate", key, translate, label=name, collective=True)
        record = json.loads((stage / "output.json").read_bytes())
        traces = [
            Trace(source, target, np.array(attention), weights and np.array(weights))
            for source, target, attention, weights in record.pop("traces")
        ]
        return SystemOutput(name, **record, section=section, traces=traces)

    def dev_scores(self, trained: Trained) -> dict[str, float]:
        """Give a model's dev "loss" and greedy "bleu". One trained here knows them already."""
        if trained.stage:
            return trained.model.provenance["dev"]

        def measure(folder: Path) -> None:
            loss, bleu = validate(trained.model, self.corpus.dev, self.config.train.precision)
            text = json.dumps({"loss": loss, "bleu": bleu})
            on_first(lambda: write_lines(folder / "dev.json", [text]))

        key = {"model": trained.model.digest, "dev": json_digest(self.corpus.dev)}
        key["precision"] = self.config.train.precision
        stage = self.stages.build(
            "evaluate", key, measure, label=f"{trained.name}, on dev", collective=True
        )
        return json.loads((stage / "dev.json").read_bytes())

    def dev_loss(self, trained: Trained) -> float:
        return self.dev_scores(trained)["loss"]

    def _is_partner(self, config: MemberConfig) -> bool:
        return self.config.partner is not None and config.model == self.config.partner.model

    def _train(
        self,
        kind: str,
        name: str,
        key: dict[str, Any],
        start: Callable[[Path], Start],
        settings: TrainConfig,
        group: str,
        origins: Sequence[Model] = (),
    ) -> Trained:
        """Build a training's stage, whose relatives differ only in their length or dev set."""
        stages, dev = self.stages, json_digest(self.corpus.dev)
        key = key | {"data": self.corpus.key, "train": without_extent(settings.essentials)}
        variant: dict[str, Any] = {"train": settings.essentials, "dev": dev}
        exact = not (self.config.extend and type(self.config) is Experiment)
        provenance = {
            "config": json.loads(json.dumps(key | {"train": settings, "dev": dev}, default=asdict)),
            "data_hash": json_digest(self.corpus.key),
            "seed": settings.seed,
            "lineage": json_digest(key),
            "ancestors": sorted(set().union(*(origin.ancestry for origin in origins))),
        }
        if licenses := {origin.provenance.get("license") for origin in origins} - {None}:
            provenance["license"] = " and ".join(sorted(map(str, licenses)))  # of pretrained ones

        def make(folder: Path) -> None:
            make_room_for_programs()
            with explained_faults(group):
                trainer = self._trainer(*start(folder), settings, provenance)
                size, steps = trainer.model.parameter_count, trainer.total_steps
                notice(f"{name}: {size:,} parameters, up to {steps:,} steps.")
                extent = Extent(steps, settings.patience, settings.min_learning_rate, dev)
                if twin := on_first(lambda: prepare(folder, extent)):
                    best = twin / "model"
                    model = on_first(lambda: Model.load(best))
                    loss, bleu = validate(model, self.corpus.dev, settings.precision)
                else:
                    stages.share(folder)
                    later = 0 if origins else self.later_work
                    last = train(
                        trainer, self.corpus.dev, folder, name, partial(push, folder), later
                    )
                    if not origins:
                        check_learnt(last, on_first(lambda: read_log(folder)))
                    best = checkpoint_folder(folder, last.best_step) / "model"
                    loss, bleu = last.best_loss, last.best_bleu
            on_first(
                lambda: _keep(folder, best, provenance | {"dev": {"loss": loss, "bleu": bleu}})
            )

        def prepare(folder: Path, extent: Extent) -> Path | None:
            """Bring a relative's work into a new stage. Give the relative if it is finished."""
            if checkpoint_steps(folder):
                return None
            relatives = stages.relatives(folder)
            twin = None if self.reads_checkpoints else tidied_twin(relatives, extent, exact=exact)
            if twin:
                adopt(folder, twin, extent, name)
            else:
                inherit(folder, relatives, extent, settings, name, exact=exact)
            return twin

        def is_inexact(folder: Path) -> bool:
            stages.mirror.pull(folder)
            if inexact := bool((extent := Extent.read(folder)) and not extent.exact):
                stages.depend_on(folder)  # without it, the exact one would go by its name
            return inexact

        push = stages.mirror.push
        if exact and on_first(lambda: is_inexact(stages.folder(kind, key, variant))):
            variant["exact"] = True
        on_first(lambda: self.on_training(stages.folder(kind, key, variant)))
        optional = () if self.reads_checkpoints else ("checkpoints/",)
        folder = stages.build(
            kind, key, make, label=name, collective=True, variant=variant, optional=optional
        )
        return Trained(name, Model.load(folder / "model"), folder)

    def _trainer(
        self,
        model: Model,
        options: dict[str, Any],
        settings: TrainConfig,
        provenance: dict[str, Any],
    ) -> Trainer:
        provenance = provenance | {"earlier_updates": model.provenance.get("updates", 0)}
        pairs = self.corpus.pairs(model.sources, model.target)
        # Hosts may round a warm start differently, and their weights must begin equal.
        params = on_first(lambda: model.params)
        model = replace(widened(model, pairs), provenance=provenance, params=params, shortlist=None)
        return Trainer(model, pairs, settings, **options)


def _keep(stage: Path, best: Path, provenance: dict[str, Any]) -> None:
    """Save a training's best model in the stage itself, so that checkpoints can be deleted."""
    model = Model.load(best)
    if (stage / "model").exists():
        remove_folder(stage / "model")
    replace(model, provenance={**model.provenance, **provenance}).save(stage / "model")
