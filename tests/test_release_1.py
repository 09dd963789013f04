"""The names that release 1.0's manual shows in its prose. Its examples are in manual-1.0.md."""

import inspect
from operator import attrgetter
from pkgutil import resolve_name

import pytest
import typer

from jaxmt.cli.app import app
from jaxmt.config.loading import load_config

# Each callable's parameters: positional in this order, and by name alone after the *.
SIGNATURES = {
    "jaxmt:run": "config * data workdir settings",
    "jaxmt:check": "corpus * source target encoding",
    "jaxmt:load": "model",
    "jaxmt:load_translator": "model * weights mixing precision glossary names replace_unknown",
    "jaxmt:load_transliterator": "model",
    "jaxmt:create_app": "model * beam batch_size",
    "jaxmt:evaluate": "systems references * baseline significance",
    "jaxmt:combine_outputs": "systems dev dev_references * method aligner unit metric",
    "jaxmt:import_fairseq": "checkpoint source_dict target_dict output",
    "jaxmt:read_lines": "path encoding",
    "jaxmt.combine.system:CombinedSystem": "members merger",
    "jaxmt.combine.pool:one_best": "lines",
    "jaxmt.combine.tuning:tune": "outputs references * metric",
    "jaxmt.combine.rescoring:tune_rescorer": "outputs answers",
    "jaxmt.metrics.scores:bleu": "hypotheses references * lowercase tokenize",
    "jaxmt.metrics.scores:chrf": "hypotheses references",
    "jaxmt.metrics.scores:Bleu": "references",
    "jaxmt.metrics.scores:Chrf": "references",
    "jaxmt.metrics.scores:Ter": "references",
    "jaxmt.metrics.names:name_scores": "candidates references",
    "jaxmt.metrics.analysis:subset_bleu": "evaluation result test_set lines",
    "jaxmt.experiments.assessment:assess": "name translator test_sets * beam batch_size",
    "jaxmt.config.settings:Experiment": (
        "* data source target model glyphs train direction partner fusion decode bleu"
    ),
    "jaxmt.config.settings:FusionStudy": "* fusions ensembled random_start",
    "jaxmt.config.settings:GlyphStudy": "* words seeds other_seeds rare_count",
    "jaxmt.config.architecture:SutskeverConfig": "",
    "jaxmt.config.transliteration:Transliteration": "* data systems rescoring networks",
}
OPTIONS = {
    "run": "--config --data --workdir --set --encoding --pod --coordinator --hosts --host-index",
    "check": "--source --target --json --encoding",
    "translate": (
        "-i -o --beam --nbest --batch-size --max-len-a --max-len-b --length-penalty --temperature "
        "--top-k --seed --glossary --names --replace-unknown --weight --mixing --encoding"
    ),
    "score": "--source --target -o --batch-size --weight --mixing --encoding",
    "transliterate": "-i -o --nbest --no-look-up --encoding",
    "serve": "--port --host --beam --batch-size --glossary --names --weight --mixing",
    "evaluate": (
        "--ref --model --source --test-set --name --baseline --group --significance --lowercase "
        "--multi-bleu --tokenize --ter --beam --batch-size --samples --json --report --compare "
        "--names --encoding"
    ),
    "combine": (
        "--dev --dev-ref --method --aligner --metric --unit --keep-quotes --save-weights "
        "--weights --nbest --report --report-line -o --encoding"
    ),
    "import-fairseq": "--source-dict --target-dict -o",
}
SETTINGS = {
    "nn_concat": (
        "data.max_length data.placeholders data.source data.target source.units target.units "
        "fusion.freeze_members fusion.members fusion.models fusion.start fusion.train.epochs "
        "train.accumulate train.batch_sentences train.batch_tokens train.buckets train.clip_norm "
        "train.embedding_rate train.epochs train.init train.init_from train.keep_checkpoints "
        "train.learning_rate train.optimizer train.patience train.save_minutes train.schedule "
        "train.select_by train.validate_every train.warmup_steps train.weight_decay"
    ),
    "glyph_aux": (
        "glyphs.centered glyphs.font glyphs.method glyphs.scale glyphs.shuffled glyphs.size "
        "glyphs.weight"
    ),
    "translit_en_zh": (
        "agreement.beam agreement.checkpoints agreement.min_steps crf.epochs crf.learning_rate "
        "jscm.order jscm.smoothing jscm.unit_letters ncm.aligner ncm.order ncm.phrase_units"
    ),
}


@pytest.mark.parametrize(("name", "parameters"), SIGNATURES.items())
def test_a_name_imports_and_takes_its_arguments(name, parameters):
    positional, _, named = (part.split() for part in parameters.partition("*"))
    signature = inspect.signature(resolve_name(name))
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(named))  # raises TypeError if it would not do


@pytest.mark.parametrize(("name", "options"), OPTIONS.items())
def test_a_command_keeps_its_options(name, options):
    parameters = typer.main.get_command(app).commands[name].params
    offered = {flag for each in parameters for flag in each.opts + each.secondary_opts}
    assert set(options.split()) <= offered


@pytest.mark.parametrize(("config", "keys"), SETTINGS.items())
def test_a_config_keeps_its_settings(config, keys):
    attrgetter(*keys.split())(load_config(config)[1])  # raises AttributeError, naming the key
