"""The stage that learns a trained model's shortlist, and keeps it only if dev BLEU holds."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmt.console import notice
from jaxmt.data.shortlist import FREQUENT, Shortlist
from jaxmt.experiments.stages import Stages
from jaxmt.inference.translator import Translator
from jaxmt.io.folders import json_digest
from jaxmt.metrics.scores import bleu
from jaxmt.runtime.hosts import on_first
from jaxmt.store.model import SHORTLIST, Model

if TYPE_CHECKING:
    from jaxmt.experiments.training_stages import TrainingData

_LARGE = 8 * FREQUENT  # target tokens; with fewer, the output layer is not most of the work
_TOLERANCE = 0.1  # BLEU


def shortlisted(name: str, model: Model, corpus: "TrainingData", stages: Stages) -> Model:
    """The model with a shortlist from its training corpus, if its vocabulary is large."""
    is_mixture = getattr(model.architecture, "method", "") == "garmash"  # of whole distributions
    if len(model.target.vocabulary) < _LARGE or is_mixture or not model.decode.shortlist:
        return model

    def learn(folder: Path) -> None:
        pairs = corpus.pairs(model.sources, model.target)
        vocabularies = model.sources[0].vocabulary, model.target.vocabulary
        shortlist = Shortlist.learn(pairs, *vocabularies, FREQUENT)
        translator, dev = Translator([replace(model, shortlist=shortlist)]), corpus.dev
        outputs = (translator.search(dev.sources, shortlist=used) for used in (False, True))
        exact, fast = (
            bleu([each.candidates[0].text for each in found], dev.references, lowercase=True)
            for found in outputs
        )
        verdict = "keeps it" if (is_kept := fast >= exact - _TOLERANCE) else "goes without"
        notice(f"{name}: dev BLEU {exact:.2f}, and {fast:.2f} with a shortlist, so it {verdict}.")
        if is_kept:
            on_first(lambda: shortlist.save(folder / SHORTLIST))

    key = {"model": model.digest, "data": corpus.key, "dev": json_digest(corpus.dev)}
    folder = stages.build("shortlist", key, learn, label=name, collective=True)
    return replace(model, shortlist=Shortlist.load(folder / SHORTLIST))
