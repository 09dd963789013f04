"""A config, carried out: its model, its table and its report."""

from pathlib import Path

from jaxmt.config.settings import Experiment, FusionStudy, GlyphStudy, fusion_named
from jaxmt.console import notice
from jaxmt.experiments import plans
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.run_folder import Finished, RunFolder
from jaxmt.experiments.stages import Stages
from jaxmt.experiments.studies.glyphs import glyph_study
from jaxmt.experiments.training_stages import TrainingStages
from jaxmt.metrics.evaluation import Evaluation, evaluate
from jaxmt.models.build import fused_class
from jaxmt.reports.folder import write_report
from jaxmt.runtime.devices import describe_devices, idle_gpu_warning
from jaxmt.runtime.hosts import on_first
from jaxmt.runtime.startup import enable_compile_cache
from jaxmt.text.words import is_tokenized
from jaxmt.training.fusing import check_members

_OPPOSITE = "model-right-to-left"


def run_experiment(name: str, config: Experiment, workdir: str | Path) -> Finished:
    """Do whatever stages `workdir` lacks, and fill its folder `name`."""
    _check_fusions(config)
    enable_compile_cache()
    stages = Stages(workdir)
    bench = TrainingStages(config, PreparedCorpus(config.data, stages), stages)
    origins = [config.train.init_from, *(config.fusion.models if config.fusion else ())]
    folder = RunFolder(stages, name, filter(None, origins))
    notice(f"Running {folder.path.name} on {describe_devices()}.{idle_gpu_warning()}")
    bench.on_training = folder.follow
    outcome = _carry_out(bench)
    evaluation = _evaluate(bench, outcome)
    extras = outcome.extras(evaluation)

    def publish() -> None:
        with folder.publishing(outcome.product.name, bench.for_use(outcome.product)) as path:
            if outcome.product.stage:
                folder.follow(outcome.product.stage)
            folder.save_model(outcome.opposite and bench.for_use(outcome.opposite), _OPPOSITE)
            folder.write_translations(outcome.outputs)
            write_report(evaluation, path, name, extras=extras)

    on_first(publish)
    if outcome.opposite:
        notice(f"To decode jointly, give that folder and {_OPPOSITE} together.")
    return Finished(evaluation, extras, folder.path)


def _carry_out(bench: TrainingStages) -> plans.Outcome:
    config = bench.config
    if config.train.init_from:
        return plans.fine_tuning(bench, config.train.init_from)
    if isinstance(config, GlyphStudy):
        return glyph_study(bench, config)
    if config.fusion is None:
        return plans.single(bench)
    if isinstance(config, FusionStudy):
        return plans.fusion_study(bench, config, config.fusion)
    return plans.one_fusion(bench, config.fusion)


def _evaluate(bench: TrainingStages, outcome: plans.Outcome) -> Evaluation:
    test_sets, bleu = bench.corpus.test_sets, bench.config.bleu
    # multi-bleu counts what spaces separate, so raw English must be tokenised for it.
    raw = not outcome.product.model.target.chinese and not is_tokenized(
        test_sets[0].references[0], chinese=False
    )
    return evaluate(
        outcome.outputs,
        test_sets,
        baseline=outcome.baseline,
        bleu=bleu,
        significance=True,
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
