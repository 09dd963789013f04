"""A config, carried out: its model, its table and its report."""

from pathlib import Path

from jaxmt.config.settings import Experiment, FusionStudy, fusion_named
from jaxmt.console import notice
from jaxmt.experiments.plans import carry_out
from jaxmt.experiments.run_folder import RunFolder
from jaxmt.experiments.workbench import Workbench
from jaxmt.metrics.evaluation import Evaluation, evaluate
from jaxmt.models.build import fused_class
from jaxmt.reports.folder import write_report
from jaxmt.runtime.devices import describe_devices
from jaxmt.runtime.startup import enable_compile_cache
from jaxmt.text.words import is_tokenized


def run_experiment(name: str, config: Experiment, workdir: Path) -> Evaluation:
    """Do whatever stages `workdir` lacks, and fill `workdir / name`."""
    _check_methods(config)
    enable_compile_cache()
    bench, folder = Workbench(config, workdir), RunFolder(workdir / name)
    notice(f"Running {name} on {describe_devices()}.")
    bench.on_training = folder.follow
    product, outputs, baseline = carry_out(bench)
    if product.stage:
        folder.follow(product.stage)
    folder.publish(bench.for_use(product))
    folder.write_translations(outputs)

    test_sets = bench.corpus.test_sets
    # multi-bleu counts what spaces separate, so raw English must be tokenised for it.
    raw = not product.model.target.chinese and not is_tokenized(
        test_sets[0].references[0], chinese=False
    )
    tokenize = "13a" if config.bleu == "multi-bleu" and raw else None
    evaluation = evaluate(
        outputs,
        test_sets,
        baseline=baseline,
        bleu=config.bleu,
        significance=True,
        tokenize=tokenize,
    )
    write_report(evaluation, folder.path, name)
    built, reused = len(bench.stages.built), len(bench.stages.reused)
    notice(f"Built {built} stages and reused {reused}. See {folder.path / 'report.html'}.")
    notice(f"The model, {product.name}, is in {folder.path / 'model'}.")
    return evaluation


def _check_methods(config: Experiment) -> None:
    """Refuse a misspelt fusion now, and not after its members have trained."""
    if config.fusion is not None:
        study = config if isinstance(config, FusionStudy) else FusionStudy()
        named = [*study.fusions, *study.ensembled, *study.random_start]
        for fusion in [config.fusion, *(fusion_named(name, config.fusion) for name in named)]:
            fused_class(fusion.topology, fusion.method)
