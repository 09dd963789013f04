"""The stages that train, fuse and evaluate. Runs and studies are a few calls to these."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmt.config.settings import Experiment, FusionConfig, TrainConfig
from jaxmt.console import notice
from jaxmt.experiments.assessment import assess
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.stages import Stages
from jaxmt.inference.checkpoints import load_model
from jaxmt.inference.model import Model, shared_pipelines
from jaxmt.inference.translator import Translator
from jaxmt.metrics.evaluation import SystemOutput
from jaxmt.metrics.trace import Trace
from jaxmt.storage import json_digest
from jaxmt.text.files import write_lines
from jaxmt.training.fresh_start import fresh_model
from jaxmt.training.fusing import fuse
from jaxmt.training.log import read_log
from jaxmt.training.loop import train
from jaxmt.training.trainer import Trainer


class Trained(NamedTuple):
    name: str
    model: Model
    stage: Path | None = None  # with its log and checkpoints, unless the model came from elsewhere


class Workbench:
    def __init__(self, config: Experiment, workdir: Path) -> None:
        self.config, self.stages = config, Stages(workdir)
        self.corpus = PreparedCorpus(config.data, self.stages)
        self.on_training: Callable[[Path], None] = lambda stage: None

    def member(self, name: str, seed: int) -> Trained:
        """The config's translator, trained from a random start."""
        config, settings = self.config, replace(self.config.train, seed=seed)
        source = self.corpus.pipeline(config.source, is_source=True)
        target = self.corpus.pipeline(config.target, is_source=False)

        def start() -> Model:
            pairs = self.corpus.pairs((source,), target)
            return fresh_model(config.model, source, target, pairs, settings)

        key = {"model": config.model, "pipelines": [source.digest, target.digest]}
        return self._train("train", name, key, start, settings)

    def continued(self, name: str, origin: Trained, settings: TrainConfig) -> Trained:
        """A trained model, trained further from a fresh optimiser and schedule."""
        key = {"from": origin.model.digest}
        return self._train(
            "train", name, key, lambda: origin.model, replace(settings, init_from=None)
        )

    def fused(self, name: str, members: Sequence[Trained], config: FusionConfig) -> Trained:
        models = [member.model for member in members]

        def start() -> Model:
            return fuse(
                models, config, self.corpus.pairs(shared_pipelines(models)[0], models[0].target)
            )

        # The members stand in the key by their digests, and the training settings apart.
        how = {k: v for k, v in vars(config).items() if k not in ("members", "models", "train")}
        key = {"members": [model.digest for model in models], "fusion": how}
        return self._train("fuse", name, key, start, config.train, config.freeze_members)

    def for_use(self, trained: Trained) -> Model:
        """The model with the config's decoding settings, which play no part in training."""
        given = {
            key: value for key, value in asdict(self.config.decode).items() if value is not None
        }
        return replace(trained.model, decode=replace(trained.model.decode, **given))

    def output(self, *parts: Trained, name: str = "", section: str = "") -> SystemOutput:
        """What a model, or an ensemble of several, makes of the test sets."""
        name, models = name or parts[0].name, [self.for_use(part) for part in parts]

        def translate(folder: Path) -> None:
            notice(f"{name}: translating {', '.join(each.name for each in self.corpus.test_sets)}.")
            found = assess(name, Translator(models), self.corpus.test_sets)
            record = {
                key: getattr(found, key) for key in ("hypotheses", "facts", "provenance", "traces")
            }
            write_lines(folder / "output.json", [json.dumps(record, default=np.ndarray.tolist)])

        key = {"models": [model.digest for model in models], "test": self.corpus.test_digest}
        record = json.loads(
            (self.stages.build("evaluate", key, translate) / "output.json").read_bytes()
        )
        traces = [
            Trace(source, target, np.array(attention), weights and np.array(weights))
            for source, target, attention, weights in record.pop("traces")
        ]
        output = SystemOutput(name, **record, section=section, traces=traces)
        if len(parts) > 1 or parts[0].stage is None:
            return output
        origin = models[0].provenance
        facts = {"updates": origin["updates"], "tokens/s": origin["tokens_per_second"]}
        log = read_log(parts[0].stage)
        curve = [each | {"step": each["step"] + origin["earlier_updates"]} for each in log]
        return replace(output, facts={**output.facts, **facts}, curve=curve)

    def _train(
        self,
        kind: str,
        name: str,
        key: dict[str, Any],
        start: Callable[[], Model],
        settings: TrainConfig,
        freeze_members: bool = False,
    ) -> Trained:
        # How often a run logs changes nothing that it learns.
        key = key | {"data": self.corpus.key, "train": replace(settings, log_every=1)}

        def make(folder: Path) -> None:
            model = start()
            provenance = {
                "config": json.loads(json.dumps(key | {"train": settings}, default=asdict)),
                "data_hash": json_digest(self.corpus.key),
                "seed": settings.seed,
                "earlier_updates": model.provenance.get("updates", 0),
            }
            model = replace(model, provenance=provenance)
            pairs = self.corpus.pairs(model.sources, model.target)
            trainer = Trainer(model, pairs, settings, freeze_members=freeze_members)
            size = f"{model.parameter_count:,} parameters"
            notice(f"{name}: {size}, up to {trainer.total_steps:,} steps.")
            train(trainer, self.corpus.dev, folder, name)

        self.on_training(self.stages.folder(kind, key))
        folder = self.stages.build(kind, key, make)
        return Trained(name, load_model(f"{folder}:best"), folder)
