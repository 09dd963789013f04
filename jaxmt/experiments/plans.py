"""What each kind of config trains, and which systems it compares."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from jaxmt.config.settings import FusionConfig
from jaxmt.console import notice
from jaxmt.experiments.fine_tuning import fine_tuning_settings, fusion_settings
from jaxmt.experiments.parallel import jobs_at_once, run_parallel
from jaxmt.experiments.run_folder import Extras
from jaxmt.experiments.training_stages import Trained, TrainingStages
from jaxmt.metrics.evaluation import Evaluation, SystemOutput
from jaxmt.store.checkpoints import load_model
from jaxmt.store.exported import ExportedModel
from jaxmt.training.trimming import trimmed

CONTROL = "control ensemble"


class Outcome(NamedTuple):
    """The model that a run publishes, and the systems that its table compares."""

    best: Trained
    outputs: list[SystemOutput]
    baseline: list[str]
    extras: Callable[[Evaluation], Extras] = lambda evaluation: {}
    right_to_left: Trained | None = None  # a second model, for joint decoding
    export: ExportedModel | None = None  # of the best


def single(training: TrainingStages) -> Outcome:
    model, *others = models = training.each_direction("baseline", training.config.member)
    if not others:
        return Outcome(model, [training.output(model)], [])
    outputs = [*map(training.output, models), training.output(*models, name="agreement")]
    return Outcome(model, outputs, [model.name], right_to_left=others[0])


def fine_tuning(training: TrainingStages, spec: str) -> Outcome:
    origin = Trained("before", load_model(spec))
    settings = fine_tuning_settings(training.config, origin.model.architecture)
    model = origin.model
    if training.config.trim_vocabulary:
        model = trimmed(model, training.corpus.pairs(model.sources, model.target))
    tuned = training.continued("fine-tuned", origin._replace(model=model), settings, "train")
    outputs = [training.output(origin), training.output(tuned)]
    return Outcome(best_or_origin(training, tuned, [origin]), outputs, [origin.name])


def one_fusion(training: TrainingStages, fusion: FusionConfig) -> Outcome:
    # The fusion, and then the controls, each cost as much an epoch as all the members.
    epochs = 1 + 2 * fusion.train.epochs / training.config.train.epochs
    training.later_work = epochs * fusion.members / jobs_at_once() - 1
    members = fusion_members(training, fusion)
    fusion = fusion_settings(training.config, fusion, [member.model for member in members])
    fusing: Callable[[], Trained] = partial(training.fused, fusion.name, members, fusion)
    fused, *controls = run_parallel([fusing, *control_jobs(training, members, fusion)])
    outputs = [*with_ensemble(training, members), *with_ensemble(training, controls, CONTROL)]
    best = best_or_origin(training, fused, members)
    return Outcome(best, [*outputs, training.output(fused)], [member.name for member in members])


def control_jobs(
    training: TrainingStages, members: Sequence[Trained], fusion: FusionConfig
) -> list[Callable[[], Trained]]:
    """Jobs that train each member on, alone, as the fusion is trained.

    Without them, what the extra training gains would be credited to fusing.
    """
    settings = [fusion.reseeded(index).train for index in range(len(members))]
    return [
        partial(training.continued, f"control {index + 1}", member, settings[index], "fusion.train")
        for index, member in enumerate(members)
    ]


def with_ensemble(
    training: TrainingStages, models: Sequence[Trained], name: str = "ensemble", section: str = ""
) -> list[SystemOutput]:
    """Each model's output, and then that of their ensemble."""
    alone = [training.output(model, section=section) for model in models]
    return [*alone, training.output(*models, name=name, section=section)]


def best_or_origin(
    training: TrainingStages, trained: Trained, origins: Sequence[Trained]
) -> Trained:
    """Choose a trained model, unless one that it started from is better on dev."""
    measure = trained.model.provenance["config"]["train"]["select_by"]
    scores = {each.name: training.dev_scores(each)[measure] for each in [trained, *origins]}
    choose = max if measure == "bleu" else min
    best = choose([trained, *origins], key=lambda each: scores[each.name])
    if best is trained:
        return trained
    notice(
        f"The dev {measure} of {trained.name}, {scores[trained.name]:.3f}, is worse than that of "
        f"{best.name}, {scores[best.name]:.3f}, which is therefore the run's model. "
        "RUN:last names what was trained."
    )
    # As this run's result, it must not pass for an ancestor when the run is repeated.
    family = {key: trained.model.provenance[key] for key in ("lineage", "ancestors")}
    model = replace(best.model, provenance={**best.model.provenance, **family})
    return Trained(best.name, model, trained.stage)


def fusion_members(training: TrainingStages, fusion: FusionConfig, skip: int = 0) -> list[Trained]:
    """Open the saved members, or else train them, from the seed `skip` places on."""
    if fusion.models:
        return [Trained(f"member {n}", load_model(spec)) for n, spec in enumerate(fusion.models, 1)]
    kinds = training.config.member, training.config.partner or training.config.member
    return run_parallel(
        partial(
            training.member,
            f"member {index + 1}",
            kinds[index % 2].reseeded(index * fusion.seed_step),
        )
        for index in range(skip, skip + fusion.members)
    )
