"""Tables 1 to 5 and figure 6 of Tan, Yin and Duan, with a control for the extra training."""

from dataclasses import replace
from functools import partial

from jaxmt.config.settings import FusionConfig, FusionStudy, fusion_named
from jaxmt.experiments.parallel import run_parallel
from jaxmt.experiments.plans import (
    CONTROL,
    Outcome,
    best_or_origin,
    control_jobs,
    fusion_members,
    with_ensemble,
)
from jaxmt.experiments.training_stages import TrainingStages


def fusion_study(training: TrainingStages, study: FusionStudy, fusion: FusionConfig) -> Outcome:
    """Train each fusion of the same members, and keep the one with the lowest dev loss."""
    members = fusion_members(training, fusion)
    controls = run_parallel(control_jobs(training, members, fusion))
    # Saved members have no twins to train, so they are fused again with another seed.
    others = fusion_members(training, fusion, skip=len(members)) if study.ensembled else []
    named = {name: fusion_named(name, fusion) for name in [*study.fusions, *study.ensembled]}
    jobs = {name: (members, config) for name, config in named.items()}
    sections: dict[str, str] = {name: config.topology for name, config in named.items()}
    for name in study.random_start:
        label = f"{name}, random start"
        jobs[label] = members, replace(fusion_named(name, fusion), start="random")
        sections[label] = "Started as in the paper"
    if study.partner:
        label, twin = f"{fusion.name} of like members", study.member.reseeded(fusion.seed_step)
        jobs[label] = [members[0], training.member("like member", twin)], fusion
        sections[label] = "Member 1, and the same with another seed"
    jobs |= {f"{name} 2": (others, named[name].reseeded(1)) for name in study.ensembled}
    trained = run_parallel(partial(training.fused, name, *job) for name, job in jobs.items())
    fused = dict(zip(jobs, trained, strict=True))

    outputs = with_ensemble(training, members, section="Baselines")
    outputs += with_ensemble(training, controls, CONTROL, "Members trained as long as the fusions")
    outputs += [training.output(fused[name], section=section) for name, section in sections.items()]
    ensembles = {f"2 x {name}": [fused[name], fused[f"{name} 2"]] for name in study.ensembled}
    if others and not fusion.models:
        ensembles["all their members"] = members + others
    for name, models in ensembles.items():
        outputs.append(training.output(*models, name=name, section="Ensembles of two fused models"))

    best = min((fused[name] for name in named), key=training.dev_loss, default=members[0])
    return Outcome(
        best_or_origin(training, best, members), outputs, [member.name for member in members]
    )
