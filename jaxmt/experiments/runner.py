"""Running a translator's config: training, evaluating and publishing."""

from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from jaxmt.config.fitting import fitted
from jaxmt.config.loading import load_config
from jaxmt.config.settings import Distillation, Experiment, FusionStudy, GlyphStudy, fusion_named
from jaxmt.console import notice
from jaxmt.data.training_sets import repeats
from jaxmt.errors import UserError
from jaxmt.experiments import plans
from jaxmt.experiments.back_translation import back_translated
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.distillation import distillation
from jaxmt.experiments.fine_tuning import refuse_unused_settings
from jaxmt.experiments.run_folder import Finished, RunFolder, write_translations
from jaxmt.experiments.stages import Stages
from jaxmt.experiments.studies.fusion import fusion_study
from jaxmt.experiments.studies.glyphs import glyph_study
from jaxmt.experiments.training_stages import TrainingStages
from jaxmt.fusion.build import fused_class
from jaxmt.io.folders import json_digest
from jaxmt.metrics.evaluation import Evaluation, TestSet, evaluate, metric_labels
from jaxmt.reports.folder import write_report
from jaxmt.runtime.devices import describe_devices, idle_gpu_warning
from jaxmt.runtime.hosts import on_first
from jaxmt.runtime.startup import enable_compile_cache
from jaxmt.store.checkpoints import load_model
from jaxmt.store.model import Model
from jaxmt.text.words import is_tokenized
from jaxmt.training.fusing import check_members

_RIGHT_TO_LEFT = "model-right-to-left"


def run_experiment(
    name: str, config: Experiment, workdir: str | Path, *, score_dev: bool = False
) -> Finished:
    """Do whatever stages `workdir` lacks, and fill its folder `name`.

    `score_dev` also scores the run's model on dev, with the search that the table uses.
    """
    check_settings(config)
    enable_compile_cache()
    stages = Stages(workdir, [name, config])
    corpus = read_corpus(config, stages)
    origins = [config.train.init_from, *(config.fusion.models if config.fusion else ())]
    origins.append(config.back_translation.model)
    origins += config.distill.teacher if isinstance(config, Distillation) else ()
    folder = RunFolder(stages, name, [spec for spec in origins if spec])
    notice(f"Running {folder.path.name} on {describe_devices()}.{idle_gpu_warning()}")
    training = with_synthetic_pairs(TrainingStages(config, corpus, stages), config, corpus)
    training.on_training = folder.watch
    outcome = train_systems(training, corpus)
    evaluation = _evaluate(training, outcome)
    extras = outcome.extras(evaluation)
    best = training.with_decoding(outcome.best)
    second = outcome.right_to_left and training.with_decoding(outcome.right_to_left)
    dev = _dev_score(training, outcome) if score_dev else None

    def publish() -> None:
        with folder.publishing(outcome.best.name, best) as path:
            folder.follow(outcome.best.stage)
            folder.save_model(second, _RIGHT_TO_LEFT)
            if outcome.export:
                folder.save_model(outcome.export, "export")
            write_translations(path, outcome.outputs)
            corpus.write_split(path / "split")
            write_report(evaluation, path, name, extras=extras)

    on_first(publish)
    if outcome.right_to_left:
        notice(f"To decode jointly, give that folder and {_RIGHT_TO_LEFT} together.")
    if outcome.export:
        notice("The folder export, beside it, is the same model for CTranslate2, and the fastest.")
    return Finished(evaluation, extras, folder.path, outcome.best.name, dev)


def check_settings(config: Experiment) -> None:
    """Refuse at once what would be ignored, or would fail only after training."""
    refuse_unused_settings(config)
    _check_fusions(config)
    metric_labels(config.metrics)


def read_corpus(config: Experiment, stages: Stages) -> PreparedCorpus:
    data = config.data
    if config.target_from:  # both sides must have placeholders, or neither
        data = replace(data, placeholders=load_model(config.target_from).target.placeholders)
    return PreparedCorpus(data, stages)


def with_synthetic_pairs(
    real: TrainingStages, config: Experiment, corpus: PreparedCorpus
) -> TrainingStages:
    """Make whatever synthetic pairs the config asks for, and set up the training on all pairs."""
    real = _fitted(real, config, corpus)
    if not config.back_translation.text:
        return real
    return _fitted(real, config, corpus.adding(back_translated(real, corpus)))


def train_systems(training: TrainingStages, corpus: PreparedCorpus) -> plans.Outcome:
    config = training.config
    if isinstance(config, Distillation):
        return distillation(training, config, corpus, partial(_teacher, training, config, corpus))
    if config.train.init_from:
        return plans.fine_tuning(training, config.train.init_from)
    if isinstance(config, GlyphStudy):
        return glyph_study(training, config)
    if config.fusion is None:
        return plans.single(training)
    if isinstance(config, FusionStudy):
        return fusion_study(training, config, config.fusion)
    return plans.one_fusion(training, config.fusion)


def _fitted(training: TrainingStages, config: Experiment, corpus: PreparedCorpus) -> TrainingStages:
    sets = zip(corpus.sets, repeats(corpus.sets), strict=True)
    epoch_bytes = round(sum(each.byte_count * times for each, times in sets))
    return training.beside(fitted(config, epoch_bytes), corpus)


def _teacher(student: TrainingStages, config: Distillation, corpus: PreparedCorpus) -> list[Model]:
    """Train the recipe on this corpus, in the stages that a run of its own would use."""
    _, recipe = load_config(config.distill.recipe)
    if not isinstance(recipe, Experiment) or isinstance(recipe, Distillation):
        raise UserError(f"distill.recipe must train a translator, unlike {config.distill.recipe}.")
    training = _fitted(student, replace(recipe, data=config.data), corpus)
    return [training.with_decoding(train_systems(training, corpus).best)]


def _dev_score(training: TrainingStages, outcome: plans.Outcome) -> float:
    on_dev, dev = copy(training), training.corpus.dev
    on_dev.corpus = copy(training.corpus)
    on_dev.corpus.test_sets = [TestSet("dev", dev.references, dev.sources)]
    on_dev.corpus.test_digest = json_digest(dev)
    evaluation = _evaluate(on_dev, plans.Outcome(outcome.best, [on_dev.output(outcome.best)], []))
    return evaluation.results[0].average[evaluation.primary].value


def _evaluate(training: TrainingStages, outcome: plans.Outcome) -> Evaluation:
    test_sets, bleu = training.corpus.test_sets, training.config.bleu
    # multi-bleu counts what spaces separate, so raw English must be tokenised for it.
    raw = not outcome.best.model.target.chinese and not is_tokenized(
        test_sets[0].references[0], chinese=False
    )
    return evaluate(
        outcome.outputs,
        test_sets,
        baseline=outcome.baseline,
        bleu=bleu,
        significance=True,
        metrics=training.config.metrics,
        tokenize="13a" if bleu == "multi-bleu" and raw else None,
    )


def _check_fusions(config: Experiment) -> None:
    """Refuse an impossible fusion now, and not after its members have trained."""
    if config.fusion is not None:
        study = config if isinstance(config, FusionStudy) else FusionStudy()
        named = [*study.fusions, *study.ensembled, *study.random_start]
        for fusion in [config.fusion, *(fusion_named(name, config.fusion) for name in named)]:
            fused_class(fusion.topology, fusion.method)
            if not fusion.models:
                check_members([config.model, (config.partner or config).model], fusion)
