"""Training and search, timed through the Python API."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Measurement, timed
from jaxmt.config.settings import DataConfig, DecodeConfig, Precision, TrainConfig
from jaxmt.data.corpus import Corpus
from jaxmt.data.preparation import encode_lines, usable_pairs
from jaxmt.data.sequences import Pairs
from jaxmt.data.shortlist import Shortlist
from jaxmt.inference.translator import Translator
from jaxmt.store.model import Model
from jaxmt.text.vocabulary import EOS
from jaxmt.training.trainer import Trainer

BATCH_TOKENS = 4096
LENGTH = 31  # words, which the end of the sentence brings to 32 tokens

Text = list[list[str]]  # sources and targets


def shuffled_text(folder: Path, most: int | None = None) -> Text:
    sources, (targets, *_) = Corpus.find(DataConfig(str(folder))).read("train")
    order = np.random.default_rng(0).permutation(len(sources))[:most].tolist()
    return [[lines[at] for at in order] for lines in (sources, targets)]


def fixed_length_lines(text: Text, count: int) -> Text:
    """Real words, cut into lines of one length."""
    sides = [" ".join(lines[: count * LENGTH]).split() for lines in text]
    return [[" ".join(words[at * LENGTH :][:LENGTH]) for at in range(count)] for words in sides]


def encode(model: Model, text: Text) -> Pairs:
    source, target = map(encode_lines, (*model.sources, model.target), text)
    return usable_pairs([source], target, DataConfig(max_length=1023))[0]


def with_fixed_length(model: Model, beam: int, length: int = LENGTH) -> Model:
    """Make every output run to the length cap, since an untrained model stops at random."""
    bias = np.array(model.params["output"]["bias"])
    bias[EOS] = -1e4
    params = model.params | {"output": model.params["output"] | {"bias": bias}}
    decode = DecodeConfig(beam, max_len_a=0, max_len_b=length, print_unknown=True)
    return replace(model, decode=decode, params=params, source_limit=None)


def with_shortlist(model: Model, text: Text) -> Model:
    vocabularies = model.sources[0].vocabulary, model.target.vocabulary
    return replace(model, shortlist=Shortlist.learn(encode(model, text), *vocabularies))


def training_speed(model: Model, text: Text, config: TrainConfig) -> Measurement:
    """One epoch's real target tokens a second, the first two steps aside."""
    started = timed(lambda: Trainer(model, encode(model, text), config))
    trainer = started.output
    trainer.advance(2)
    speed = trainer.advance(trainer.batches.per_epoch - 2)["tokens_per_second"]
    return Measurement(speed, compile_seconds=started.value)


def search_speed(
    models: Sequence[Model],
    lines: list[str],
    batch_size: int | None,
    warm_up: int | None = None,
    precision: Precision = "auto",
) -> Measurement:
    """Lines a second, after compiling on a batch or on `warm_up` lines. The output is the text."""
    search, warm_up = (
        partial(
            Translator(models, precision=precision).search, batch_size=batch_size, shortlist=True
        ),
        warm_up or batch_size,
    )
    first, whole = timed(lambda: search(lines[:warm_up])), timed(lambda: search(lines))
    speed, texts = len(lines) / whole.value, [one.candidates[0].text for one in whole.output]
    return Measurement(speed, compile_seconds=max(0, first.value - warm_up / speed), output=texts)
