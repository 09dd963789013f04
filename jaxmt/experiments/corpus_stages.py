"""The stages that prepare a corpus: vocabularies, and the training text as ids."""

from functools import cache
from pathlib import Path

import numpy as np

from jaxmt.config.settings import DataConfig, TextConfig
from jaxmt.console import notice
from jaxmt.data.corpus import Corpus
from jaxmt.data.preparation import encode_lines, training_text, usable_pairs
from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.errors import UserError
from jaxmt.experiments.stages import Stages
from jaxmt.metrics.evaluation import TestSet
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import is_chinese
from jaxmt.text.vocabulary import UNK


class PreparedCorpus:
    """Dev and test sets are read at once, so that a fault in them stops a run before any work."""

    def __init__(self, config: DataConfig, stages: Stages) -> None:
        self._config, self._stages, self._corpus = config, stages, Corpus.find(config)
        self.dev = self._corpus.read("dev")
        names = self._corpus.test_names or ["dev"]
        self.test_sets = [
            TestSet(name, parallel.references, parallel.sources)
            for name, parallel in zip(names, map(self._corpus.read, names), strict=True)
        ]
        self.test_digest = self._corpus.digest(names)
        self._train_digest = self._corpus.digest(["train"])
        self.key = {
            "train": self._train_digest,
            "dev": self._corpus.digest(["dev"]),
            "max_length": config.max_length,
        }
        self._text = cache(self._read_text)
        self.pairs = cache(self._encode_pairs)

    def pipeline(self, config: TextConfig, *, is_source: bool) -> Pipeline:
        language = self._config.source if is_source else self._config.target
        placeholders = self._config.placeholders

        def fit(folder: Path) -> None:
            lines = self._text(placeholders)[not is_source]
            options = {"is_source": is_source, "placeholders": placeholders}
            Pipeline.fit(lines, config, language, **options).save(folder)

        side = [language, is_source, placeholders]
        key = {"train": self._train_digest, "text": config, "side": side}
        return Pipeline.load(self._stages.build("vocabulary", key, fit))

    def _encode_pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        sides = [self._encoded(pipeline) for pipeline in (*sources, target)]
        self._text.cache_clear()
        pairs, summary = usable_pairs(sides[:-1], sides[-1], self._config.max_length)
        if not len(pairs.usable):
            raise UserError(f"{self._corpus.files['train'][0]} leaves {summary}")
        notice(summary)
        return pairs

    def _encoded(self, pipeline: Pipeline) -> Sequences:
        def encode(folder: Path) -> None:
            lines = self._text(pipeline.placeholders)[not pipeline.is_source]
            encoded, path = (
                encode_lines(pipeline, lines),
                self._corpus.files["train"][not pipeline.is_source],
            )
            if is_chinese(lines) != pipeline.chinese:
                raise UserError(
                    f"{path} is not in the model's language; check data.source and data.target."
                )
            unknown = np.mean(encoded.tokens == UNK)
            if pipeline.units == "tokens" and unknown > 0.5:
                raise UserError(
                    f"The vocabulary lacks {unknown:.0%} of the tokens in {path}; "
                    "tokenise the file as the model expects, with spaces between tokens."
                )
            encoded.save(folder)

        key = {"train": self._train_digest, "pipeline": pipeline.digest}
        return Sequences.load(self._stages.build("encode", key, encode))

    def _read_text(self, placeholders: bool) -> tuple[list[str], list[str]]:
        return training_text(self._corpus.read("train"), placeholders=placeholders)
