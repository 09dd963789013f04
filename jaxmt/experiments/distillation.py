"""Sequence-level distillation (Kim and Rush 2016): a student learns its teacher's translations."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from jaxmt.config.settings import Distillation
from jaxmt.data.monolingual import Monolingual
from jaxmt.data.training_sets import TrainingSet
from jaxmt.errors import UserError
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.parallel import run_parallel
from jaxmt.experiments.plans import Outcome
from jaxmt.experiments.stages import Stages
from jaxmt.experiments.synthetic import translates
from jaxmt.experiments.training_stages import TrainingStages
from jaxmt.inference.backend import Models
from jaxmt.io.folders import remove_folder
from jaxmt.metrics.evaluation import SystemOutput
from jaxmt.store.export import export_model
from jaxmt.store.exported import ExportedModel
from jaxmt.store.model import Model
from jaxmt.store.opening import open_model
from jaxmt.text.script import is_chinese

_CONTROL = "student without a teacher"


def distillation(
    training: TrainingStages,
    config: Distillation,
    corpus: PreparedCorpus,
    train_teacher: Callable[[], Models],
) -> Outcome:
    """Train the student and its control, and export the student."""
    settings, stages = config.distill, training.stages
    text = Monolingual(tuple(Path(p).expanduser() for p in settings.text), config.data.encoding)
    text.check(config.data.source, chinese=is_chinese(corpus.dev.sources))
    stages.inputs += text.paths
    teachers = [*map(open_model, settings.teacher)] or train_teacher()
    if not all(translates(teacher, corpus.dev) for teacher in teachers):
        raise UserError(
            f"{', '.join(settings.teacher)} cannot teach, since it does not translate "
            f"{config.data.source} into {config.data.target}."
        )

    taught = _taught_corpus(teachers, corpus, text, config, training)
    jobs = [partial(training.beside(config, taught).member, "student", config.member)]
    if settings.control:  # on as many pairs in all as the student sees
        share = taught.size / corpus.size if text.paths or settings.references else 1
        train = replace(config.train, epochs=config.train.epochs * share)
        jobs.append(partial(training.member, _CONTROL, replace(config.member, train=train)))
    student, *control = run_parallel(jobs)

    outputs = [_sized(training.assessed("teacher", teachers), teachers)]
    outputs += [_sized(training.output(each), [each.model]) for each in [*control, student]]
    export = exported(training.with_decoding(student), stages)
    outputs.append(_sized(training.assessed("student, exported", [export]), [export]))
    return Outcome(student, outputs, ["teacher"], export=export)


def exported(model: Model, stages: Stages) -> ExportedModel:
    def export(folder: Path) -> None:
        if (folder / "model").exists():
            remove_folder(folder / "model")
        export_model(model, folder / "model", "the student")

    stage = stages.build("export", {"model": model.digest}, export, label="student")
    return ExportedModel.load(stage / "model")


def _taught_corpus(
    teachers: Models,
    corpus: PreparedCorpus,
    text: Monolingual,
    config: Distillation,
    training: TrainingStages,
) -> PreparedCorpus:
    """Each training set, and any monolingual text, with the teacher's translations."""

    def sources(real: TrainingSet) -> Iterator[str]:
        return (source for source, _ in real.pairs())

    translate = partial(training.translated, models=teachers, beam=config.distill.beam)
    sets = [
        replace(translate(f"teacher on {real.name}", partial(sources, real)), weight=real.weight)
        for real in corpus.sets
    ]
    if text.paths:
        sets.append(translate("teacher on the monolingual text", text.lines))
    return corpus.adding(*sets, alone=not config.distill.references)


def _sized(output: SystemOutput, models: Models) -> SystemOutput:
    megabytes = sum(model.weight_bytes for model in models) / 1e6
    return replace(output, facts={**output.facts, "MB": megabytes})
