"""What each kind of config trains, and which systems it compares."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from jaxmt.config.settings import FusionConfig, FusionStudy, fusion_named
from jaxmt.experiments.parallel import run_parallel
from jaxmt.experiments.run_folder import Extras
from jaxmt.experiments.training_stages import Trained, TrainingStages
from jaxmt.metrics.evaluation import Evaluation, SystemOutput
from jaxmt.store.checkpoints import load_model
from jaxmt.training.log import read_log


class Outcome(NamedTuple):
    product: Trained  # the model that the run leaves
    outputs: list[SystemOutput]
    baseline: list[str]
    extras: Callable[[Evaluation], Extras] = lambda evaluation: {}
    opposite: Trained | None = None  # a second product, which writes from right to left


def single(bench: TrainingStages) -> Outcome:
    model, *others = models = bench.each_way("baseline", bench.config.member)
    if not others:
        return Outcome(model, [bench.output(model)], [])
    outputs = [*map(bench.output, models), bench.output(*models, name="agreement")]
    return Outcome(model, outputs, [model.name], opposite=others[0])


def fine_tuning(bench: TrainingStages, spec: str) -> Outcome:
    origin = Trained("before", load_model(spec))
    tuned = bench.continued("fine-tuned", origin, bench.config.train, "train")
    return Outcome(tuned, [bench.output(origin), bench.output(tuned)], [origin.name])


def one_fusion(bench: TrainingStages, fusion: FusionConfig) -> Outcome:
    members = _members(bench, fusion)
    fused = bench.fused(fusion.name, members, fusion)
    outputs = [*map(bench.output, members), bench.output(*members, name="ensemble")]
    return Outcome(fused, [*outputs, bench.output(fused)], [member.name for member in members])


def fusion_study(bench: TrainingStages, study: FusionStudy, fusion: FusionConfig) -> Outcome:
    """Tables 1 to 5 and figure 6 of Tan, Yin and Duan, with a control for the extra training."""
    members = _members(bench, fusion)
    controls = run_parallel(
        partial(
            bench.continued, f"control {at + 1}", one, _reseeded(fusion, at).train, "fusion.train"
        )
        for at, one in enumerate(members)
    )
    # Saved members have no twins to train, so they are fused again with another seed.
    others = _members(bench, fusion, skip=len(members)) if study.ensembled else []
    named = {name: fusion_named(name, fusion) for name in [*study.fusions, *study.ensembled]}
    jobs = {name: (members, config) for name, config in named.items()}
    sections: dict[str, str] = {name: config.topology for name, config in named.items()}
    for name in study.random_start:
        label = f"{name}, random start"
        jobs[label] = members, replace(fusion_named(name, fusion), start="random")
        sections[label] = "Started as in the paper"
    if study.partner:
        label, twin = f"{fusion.name} of like members", study.member.reseeded(1)
        jobs[label] = [members[0], bench.member("like member", twin)], fusion
        sections[label] = "Member 1, and the same with another seed"
    jobs |= {f"{name} 2": (others, _reseeded(named[name], 1)) for name in study.ensembled}
    trained = run_parallel(partial(bench.fused, name, *job) for name, job in jobs.items())
    fused = dict(zip(jobs, trained, strict=True))

    outputs = []
    for section, models, ensemble in [
        ("Baselines", members, "ensemble"),
        ("Members trained as long as the fusions", controls, "control ensemble"),
    ]:
        outputs += [bench.output(model, section=section) for model in models]
        outputs.append(bench.output(*models, name=ensemble, section=section))
    outputs += [bench.output(fused[name], section=section) for name, section in sections.items()]
    ensembles = {f"2 x {name}": [fused[name], fused[f"{name} 2"]] for name in study.ensembled}
    if others and not fusion.models:
        ensembles["all their members"] = members + others
    for name, models in ensembles.items():
        outputs.append(bench.output(*models, name=name, section="Ensembles of two fused models"))

    best = min((fused[name] for name in named), key=dev_loss, default=members[0])
    return Outcome(best, outputs, [member.name for member in members])


def dev_loss(trained: Trained) -> float:
    assert trained.stage is not None
    return min(record["dev_loss"] for record in read_log(trained.stage) if "dev_loss" in record)


def _members(bench: TrainingStages, fusion: FusionConfig, skip: int = 0) -> list[Trained]:
    if fusion.models:
        return [Trained(f"member {n}", load_model(spec)) for n, spec in enumerate(fusion.models, 1)]
    kinds = bench.config.member, bench.config.partner or bench.config.member
    return run_parallel(
        partial(bench.member, f"member {index + 1}", kinds[index % 2].reseeded(index))
        for index in range(skip, skip + fusion.members)
    )


def _reseeded(fusion: FusionConfig, offset: int) -> FusionConfig:
    return replace(fusion, train=replace(fusion.train, seed=fusion.train.seed + offset))
