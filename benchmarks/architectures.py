"""Every architecture and topology at its default size, and the cost of the glyph loss."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import Any

from benchmarks.measure import Measurement, Row, Setup, in_fresh_process
from benchmarks.workloads import (
    Text,
    encode,
    search_speed,
    shuffled_text,
    training_speed,
    with_fixed_length,
)
from jaxmt.config import recipes
from jaxmt.config.settings import DecodeConfig, Experiment, FusionConfig
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.training.fusing import fuse
from jaxmt.training.glyph_features import GlyphFeatures
from jaxmt.training.trainer import Trainer

_LONGEST = 15  # tokens. Nine in ten of Tatoeba's pairs fit, and one shape is quick to compile
_OUTPUT = 10


def untrained(config: Experiment, text: Text) -> tuple[Model, Text]:
    """The model, and the pairs that are short enough."""
    source, target = (
        Pipeline.fit(lines, units, "", is_source=lines is text[0], placeholders=False)
        for lines, units in zip(text, (config.source, config.target), strict=True)
    )
    model = Model(config.model, (source,), target, DecodeConfig()).initialized(seed=1)
    pairs = encode(model, text)
    short = (pairs.source_lengths <= _LONGEST) & (pairs.target.lengths <= _LONGEST)
    return model, [[side[at] for at in short.nonzero()[0]] for side in text]


def with_and_without_glyphs(
    config: Experiment, model: Model, text: Text, steps: int
) -> Measurement:
    """Time training with and without the glyph loss, in alternate steps to cancel any drift."""
    pairs, settings = encode(model, text), replace(config.train, buckets=1)
    glyphs = GlyphFeatures.of(config.member, model.sources[0])
    auxiliaries = glyphs.auxiliaries() if glyphs else []
    both = [Trainer(model, pairs, settings, auxiliaries=each) for each in (auxiliaries, [])]
    speeds = [[trainer.advance(1)["tokens_per_second"] for trainer in both] for _ in range(steps)]
    ours = median(with_loss for with_loss, _ in speeds)
    return Measurement(ours, output=Measurement(ours / median(a / b for a, b in speeds)))


def glyph_loss(size: str, *arguments: Any) -> Row:
    ours = in_fresh_process(with_and_without_glyphs, *arguments)
    work = f"{size} RNNSearch, train with the glyph loss"
    return Row(work, "tokens/s", ours, "without", ours.output, 0.98)


def rows(setup: Setup) -> Iterator[Row]:
    text, glyphs = shuffled_text(setup.data), recipes.rnnsearch("default", "auxiliary")
    config = recipes.baseline("default")
    lstm, short = untrained(config, text)
    cases = {"LSTM": (lstm, short)}
    for topology, method in ("N-1", "attention"), ("N-N", "concat"), ("1-N", "weight"):
        fusion = FusionConfig(topology, method, start="random")
        cases[fusion.name] = fuse([lstm, lstm], fusion, encode(lstm, short)), short
    cases["RNNSearch"] = untrained(glyphs, text)
    cases["Transformer"] = untrained(recipes.transformer("default"), text)

    for name, (model, lines) in cases.items():
        part = [side[: 2000 * setup.scale] for side in lines]
        trained = in_fresh_process(training_speed, model, part, replace(config.train, buckets=1))
        yield Row(f"Default {name}, train", "tokens/s", trained)
        models = [with_fixed_length(model, 5, _OUTPUT)]
        searched = in_fresh_process(search_speed, models, part[0][: 512 * setup.scale], 128)
        yield Row(f"Default {name}, decode", "lines/s", searched)

    yield glyph_loss("Default", glyphs, *cases["RNNSearch"], 120)
    paper = recipes.rnnsearch("paper", "auxiliary")
    yield glyph_loss("The paper's", paper, *untrained(paper, text), 21)
