"""Back-translation (Sennrich et al. 2016), with a tag on its sources (Caswell et al. 2019)."""

from dataclasses import replace
from pathlib import Path

from jaxmt.config.settings import Experiment
from jaxmt.data.monolingual import Monolingual
from jaxmt.data.training_sets import TrainingSet
from jaxmt.errors import UserError
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.synthetic import translates
from jaxmt.experiments.training_stages import TrainingStages
from jaxmt.store.model import Model
from jaxmt.store.opening import open_model
from jaxmt.text.script import is_chinese


def back_translated(training: TrainingStages, corpus: PreparedCorpus) -> TrainingSet:
    """Give each line of the target language's monolingual text a synthetic source.

    `training` is of the real pairs, on which it trains the reverse model if none is named.
    """
    config, settings = training.config, training.config.back_translation
    text = Monolingual(tuple(Path(p).expanduser() for p in settings.text), config.data.encoding)
    chinese = is_chinese(corpus.dev.references[0])
    text.check(config.data.target, chinese=chinese)
    training.stages.inputs += text.paths
    model = open_model(settings.model) if settings.model else _reverse_model(training, corpus)
    if not translates(model, corpus.reversed().dev):
        raise UserError(
            f"{settings.model} cannot back-translate, since it does not translate "
            f"{config.data.target} into {config.data.source}."
        )
    decoding = {"beam": settings.beam, "temperature": settings.temperature}
    pairs = training.translated("back-translation", text.lines, [model], **decoding)
    return replace(pairs.reversed(), weight=settings.weight, tagged=settings.tagged)


def _reverse_model(training: TrainingStages, corpus: PreparedCorpus) -> Model:
    config = training.config
    data = replace(config.data, source=config.data.target, target=config.data.source)
    train = replace(config.train, epochs=config.back_translation.epochs or config.train.epochs)
    reverse = Experiment(
        data=data,
        source=config.target,
        target=config.source,
        model=config.model,
        train=train,
    )
    stages = training.beside(reverse, corpus.reversed())
    return stages.member("reverse model", reverse.member).model
