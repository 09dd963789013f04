"""What each kind of config trains, and which systems it compares."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from jaxmt.config.settings import FusionConfig
from jaxmt.experiments.parallel import run_parallel
from jaxmt.experiments.run_folder import Extras
from jaxmt.experiments.training_stages import Trained, TrainingStages
from jaxmt.metrics.evaluation import Evaluation, SystemOutput
from jaxmt.store.checkpoints import load_model
from jaxmt.training.log import read_log


class Outcome(NamedTuple):
    """The model that a run publishes, and the systems that its table compares."""

    best: Trained
    outputs: list[SystemOutput]
    baseline: list[str]
    extras: Callable[[Evaluation], Extras] = lambda evaluation: {}
    right_to_left: Trained | None = None  # a second model, for joint decoding


def single(training: TrainingStages) -> Outcome:
    model, *others = models = training.each_direction("baseline", training.config.member)
    if not others:
        return Outcome(model, [training.output(model)], [])
    outputs = [*map(training.output, models), training.output(*models, name="agreement")]
    return Outcome(model, outputs, [model.name], right_to_left=others[0])


def fine_tuning(training: TrainingStages, spec: str) -> Outcome:
    origin = Trained("before", load_model(spec))
    tuned = training.continued("fine-tuned", origin, training.config.train, "train")
    return Outcome(tuned, [training.output(origin), training.output(tuned)], [origin.name])


def one_fusion(training: TrainingStages, fusion: FusionConfig) -> Outcome:
    members = fusion_members(training, fusion)
    fused = training.fused(fusion.name, members, fusion)
    outputs = [*map(training.output, members), training.output(*members, name="ensemble")]
    return Outcome(fused, [*outputs, training.output(fused)], [member.name for member in members])


def dev_loss(trained: Trained) -> float:
    assert trained.stage is not None
    return min(record["dev_loss"] for record in read_log(trained.stage) if "dev_loss" in record)


def fusion_members(training: TrainingStages, fusion: FusionConfig, skip: int = 0) -> list[Trained]:
    """Open the saved members, or else train them, from the seed `skip` places on."""
    if fusion.models:
        return [Trained(f"member {n}", load_model(spec)) for n, spec in enumerate(fusion.models, 1)]
    kinds = training.config.member, training.config.partner or training.config.member
    return run_parallel(
        partial(training.member, f"member {index + 1}", kinds[index % 2].reseeded(index))
        for index in range(skip, skip + fusion.members)
    )
