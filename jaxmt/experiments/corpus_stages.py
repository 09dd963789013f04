"""The stages that prepare a corpus: vocabularies, and the training text as ids."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from threading import RLock

import numpy as np

from jaxmt.config.settings import DataConfig, TextConfig
from jaxmt.console import notice
from jaxmt.data.audit import announce_audit
from jaxmt.data.corpus import Corpus
from jaxmt.data.preparation import Pair, encode_corpus, even_sample, usable_pairs
from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.errors import UserError
from jaxmt.experiments.stages import VERSIONS, Stages
from jaxmt.io.folders import json_digest
from jaxmt.metrics.evaluation import TestSet
from jaxmt.runtime.hosts import on_first
from jaxmt.terms.augmentation import augmented_pairs
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.training_pairs import protect_pair
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import is_chinese
from jaxmt.text.vocabulary import UNK

_SAMPLE_PAIRS = 2_000_000  # that a vocabulary is counted on
_SUBWORD_PAIRS = 200_000  # more changes subwords little
_CHECKED_PAIRS = 1000


class PreparedCorpus:
    """A corpus as `TrainingData`. Dev and test are read at once, so a fault in them shows early."""

    def __init__(self, config: DataConfig, stages: Stages) -> None:
        self._config, self._stages, self._corpus = config, stages, Corpus.find(config)
        self._finder = SpanFinder.of(config.source, config.target, config.keep)
        stages.inputs += [path for paths in self._corpus.files.values() for path in paths]
        self.dev = self._corpus.read("dev")
        on_first(lambda: announce_audit(self._corpus))
        names = self._corpus.test_names or ["dev"]
        self.test_sets = [
            TestSet(name, parallel.references, parallel.sources)
            for name, parallel in zip(names, map(self._corpus.read, names), strict=True)
        ]
        self.test_digest = self._corpus.digest(names)
        self._train_digest = self._corpus.digest(["train"])
        self.key = {
            "train": self._train_digest,
            "encoding_version": VERSIONS["encode"],
            "max_length": [config.max_length, config.max_target_length],
        }
        self._sample, self._augmented = cache(self._read_sample), cache(self._augment)
        self._pairs, self._lock = cache(self._encode_pairs), RLock()

    def write_split(self, folder: Path) -> None:
        """Write dev and test as text, if they were cut from one file and so lie nowhere else."""
        if self._corpus.is_split:
            folder.mkdir()
            for name in "dev", "test":
                self._corpus.write(name, folder)

    def pipeline(self, config: TextConfig, *, is_source: bool) -> Pipeline:
        language = self._config.source if is_source else self._config.target
        placeholders = self._config.placeholders

        def fit(folder: Path) -> None:
            pairs = self._sample()
            if config.units == "subwords":
                pairs = pairs[:: 1 + len(pairs) // _SUBWORD_PAIRS]
            if placeholders:
                pairs = [*(protect_pair(*pair, self._finder) for pair in pairs), *self._augmented()]
            lines = [pair[not is_source] for pair in pairs]
            options = {"is_source": is_source, "placeholders": placeholders}
            pipeline = Pipeline.fit(lines, config, language, **options)
            replace(pipeline, keep=self._finder.patterns).save(folder)

        side = [language, is_source, placeholders and self._finder]
        key = {"train": self._train_digest, "text": config, "side": side}
        with self._lock:
            return Pipeline.load(self._stages.build("vocabulary", key, fit))

    def pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        with self._lock:
            return self._pairs(sources, target)

    def _encode_pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        pipelines = (*sources, target)

        def folders(stage: Path) -> list[Path]:
            return [stage / f"side-{index}" for index in range(len(pipelines))]

        def encode(stage: Path) -> None:
            self._check_suited(pipelines)
            augmented = self._augmented() if target.placeholders else []
            self._sample.cache_clear()
            encode_corpus(self._corpus.pairs("train"), augmented, pipelines, folders(stage))

        key = {"train": self._train_digest, "pipelines": json_digest(pipelines)}
        *source_ids, target_ids = map(
            Sequences.load, folders(self._stages.build("encode", key, encode))
        )
        pairs, summary = usable_pairs(source_ids, target_ids, self._config)
        if not len(pairs.usable):
            raise UserError(f"{self._corpus.files['train'][0]} leaves {summary}")
        notice(summary)
        return pairs

    def _check_suited(self, pipelines: Sequence[Pipeline]) -> None:
        """Refuse a corpus in another language or tokenisation than a saved model's."""
        pairs, files = self._sample(), self._corpus.files["train"]
        for pipeline in pipelines:
            path = files[0 if pipeline.is_source else -1]
            lines = [pair[not pipeline.is_source] for pair in islice(pairs, _CHECKED_PAIRS)]
            if is_chinese(lines) != pipeline.chinese:
                raise UserError(
                    f"{path} is not in the model's language; check data.source and data.target."
                )
            unknown = np.mean(Sequences.of(pipeline.encode(lines)).tokens == UNK)
            if pipeline.units == "tokens" and unknown > 0.5:
                raise UserError(
                    f"The vocabulary lacks {unknown:.0%} of the tokens in {path}; "
                    "tokenise the file as the model expects, with spaces between tokens."
                )

    def _read_sample(self) -> list[Pair]:
        return even_sample(self._corpus.pairs("train"), _SAMPLE_PAIRS)

    def _augment(self) -> list[Pair]:
        return augmented_pairs(self._sample(), self._finder)
