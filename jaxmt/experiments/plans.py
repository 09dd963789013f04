"""What each kind of config trains, and which systems it compares."""

from dataclasses import replace
from typing import NamedTuple

from jaxmt.config.settings import FusionConfig, FusionStudy, fusion_named
from jaxmt.experiments.workbench import Trained, Workbench
from jaxmt.inference.checkpoints import load_model
from jaxmt.metrics.evaluation import SystemOutput
from jaxmt.training.log import read_log


class Outcome(NamedTuple):
    product: Trained  # the model that the run leaves
    outputs: list[SystemOutput]
    baseline: list[str]


def carry_out(bench: Workbench) -> Outcome:
    config = bench.config
    if config.train.init_from:
        return _fine_tune(bench, config.train.init_from)
    if config.fusion is None:
        model = bench.member("baseline", config.train.seed)
        return Outcome(model, [bench.output(model)], [])
    if isinstance(config, FusionStudy):
        return _fusion_study(bench, config, config.fusion)
    members = _members(bench, config.fusion)
    fused = bench.fused(config.fusion.name, members, config.fusion)
    outputs = [*map(bench.output, members), bench.output(*members, name="ensemble")]
    return Outcome(fused, [*outputs, bench.output(fused)], [member.name for member in members])


def _fine_tune(bench: Workbench, spec: str) -> Outcome:
    origin = Trained("before", load_model(spec))
    tuned = bench.continued("fine-tuned", origin, bench.config.train)
    return Outcome(tuned, [bench.output(origin), bench.output(tuned)], [origin.name])


def _members(bench: Workbench, fusion: FusionConfig, skip: int = 0) -> list[Trained]:
    if fusion.models:
        return [Trained(f"member {n}", load_model(spec)) for n, spec in enumerate(fusion.models, 1)]
    seed, indices = bench.config.train.seed, range(skip, skip + fusion.members)
    return [bench.member(f"member {index + 1}", seed + index) for index in indices]


def _fusion_study(bench: Workbench, study: FusionStudy, fusion: FusionConfig) -> Outcome:
    """Tables 1 to 5 and figure 6 of Tan, Yin and Duan, with a control for the extra training."""
    members = _members(bench, fusion)
    controls = [
        bench.continued(f"control {at + 1}", member, _reseeded(fusion, at).train)
        for at, member in enumerate(members)
    ]
    outputs = []
    for section, models, ensemble in [
        ("Baselines", members, "ensemble"),
        ("Members trained as long as the fusions", controls, "control ensemble"),
    ]:
        outputs += [bench.output(model, section=section) for model in models]
        outputs.append(bench.output(*models, name=ensemble, section=section))

    fused = {}
    for name in dict.fromkeys([*study.fusions, *study.ensembled]):
        config = fusion_named(name, fusion)
        fused[name] = bench.fused(name, members, config)
        outputs.append(bench.output(fused[name], section=config.topology))
    for name in study.random_start:
        config = replace(fusion_named(name, fusion), start="random")
        model = bench.fused(f"{name}, random start", members, config)
        outputs.append(bench.output(model, section="Started as in the paper"))

    if study.ensembled:
        # Saved members have no twins to train, so they are fused again with another seed.
        others = _members(bench, fusion, skip=fusion.members)
        section = "Ensembles of two fused models"
        for name in study.ensembled:
            twin = bench.fused(f"{name} 2", others, _reseeded(fusion_named(name, fusion), 1))
            outputs.append(bench.output(fused[name], twin, name=f"2 x {name}", section=section))
        if not fusion.models:
            outputs.append(
                bench.output(*members, *others, name="all their members", section=section)
            )

    best = min(fused.values(), key=_dev_loss, default=members[0])
    return Outcome(best, outputs, [member.name for member in members])


def _reseeded(fusion: FusionConfig, offset: int) -> FusionConfig:
    return replace(fusion, train=replace(fusion.train, seed=fusion.train.seed + offset))


def _dev_loss(trained: Trained) -> float:
    assert trained.stage is not None
    return min(record["dev_loss"] for record in read_log(trained.stage) if "dev_loss" in record)
