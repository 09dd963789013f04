"""The stages that prepare a corpus: vocabularies, and the training text as ids."""

import shutil
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from threading import RLock

import numpy as np

from jaxmt.config.settings import DataConfig, TextConfig
from jaxmt.console import notice
from jaxmt.data.audit import announce_audit
from jaxmt.data.corpus import Corpus, Parallel
from jaxmt.data.preparation import encode_corpus, even_sample, usable_pairs
from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.data.tfds import tfds_folder
from jaxmt.data.training_sets import Pair, TrainingSet, describe_mixture, repeats, weighted
from jaxmt.errors import UserError
from jaxmt.experiments.stages import VERSIONS, Stages
from jaxmt.io.folders import json_digest
from jaxmt.metrics.evaluation import TestSet
from jaxmt.runtime.hosts import on_first, this_host
from jaxmt.terms.augmentation import augmented_pairs
from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.training_pairs import protect_pair
from jaxmt.text.normalize import sentence_key
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.script import is_chinese
from jaxmt.text.vocabulary import UNK

_SAMPLE_PAIRS = 2_000_000  # that a vocabulary is counted on
_SUBWORD_PAIRS = 200_000  # more changes subwords little
_CHECKED_PAIRS = 1000


class PreparedCorpus:
    """A corpus as `TrainingData`. Dev and test are read at once, so a fault in them shows early."""

    def __init__(self, config: DataConfig, stages: Stages) -> None:
        self._config, self._stages, self._corpus = config, stages, _found(config, stages)
        self._finder = SpanFinder.of(config.source, config.target, config.keep)
        extra = [
            _found(replace(config, corpus=at), stages, training_only=True) for at in config.extra
        ]
        self._corpus = self._corpus.apart_from(extra)
        self.dev = self._corpus.read("dev")
        for corpus in self._corpus, *extra:
            stages.inputs += chain.from_iterable(corpus.files.values())
            on_first(partial(announce_audit, corpus))
        names = self._corpus.test_names or ["dev"]
        self.test_sets = [
            TestSet(name, parallel.references, parallel.sources)
            for name, parallel in zip(names, map(self._corpus.read, names), strict=True)
        ]
        self.test_digest = self._corpus.digest(names)
        weights = config.weights or [1] * (1 + len(extra))
        own, *others = (
            TrainingSet(corpus.config.corpus, partial(corpus.pairs, "train"), weight)
            for corpus, weight in zip([self._corpus, *extra], weights, strict=True)
        )
        self._train_on([own, *map(self._without_held_out, others)])

    @property
    def size(self) -> int:
        """The number of training pairs, each counted once."""
        return sum(each.size for each in self.sets)

    def adding(self, *added: TrainingSet, alone: bool = False) -> "PreparedCorpus":
        """The corpus with further training sets, or with those `alone`.

        They lose each pair that has a side in dev or test, and dev and test stay as they are.
        """
        other = copy(self)
        other._train_on([*([] if alone else self.sets), *map(self._without_held_out, added)])
        return other

    def reversed(self) -> "PreparedCorpus":
        """The same training and dev pairs in the other direction, with no test set."""
        other, config = copy(self), self._config
        other._config = replace(
            config, source=config.target, target=config.source, max_target_length=None
        )
        other._finder = SpanFinder.of(config.target, config.source, config.keep)
        other.dev, other.test_sets = Parallel(self.dev.references[0], [self.dev.sources]), []
        other._train_on([each.reversed() for each in self.sets])
        return other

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
            pairs = [*chain.from_iterable(self._samples())]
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
            label = f"{language} {config.units}, of the {'source' if is_source else 'target'}"
            return Pipeline.load(self._stages.build("vocabulary", key, fit, label=label))

    def pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        with self._lock:
            return self._pairs(sources, target)

    def _train_on(self, sets: list[TrainingSet]) -> None:
        self.sets, config = sets, self._config
        self._train_digest = "+".join(each.digest for each in sets)
        self.key = {
            "train": self._train_digest,
            "encoding_version": VERSIONS["encode"],
            "max_length": [config.max_length, config.max_target_length],
        }
        if len(sets) > 1:
            self.key["repeats"] = [f"{times:.9g}" for times in repeats(sets)]
        self._samples, self._augmented = cache(self._read_samples), cache(self._augment)
        self._pairs, self._lock = cache(self._encode_pairs), RLock()

    def _without_held_out(self, added: TrainingSet) -> TrainingSet:
        sides = [self.dev.sources, *self.dev.references]
        sides += [
            [*side] for test in self.test_sets for side in [test.sources or (), *test.references]
        ]
        kept = added.without({*map(sentence_key, chain.from_iterable(sides))} - {""})
        if not kept.size:
            raise UserError(f"{added.name} leaves no pair to train on.")
        return kept

    def _encode_pairs(self, sources: tuple[Pipeline, ...], target: Pipeline) -> Pairs:
        pipelines = (*sources, target)

        def folders(stage: Path) -> list[Path]:
            return [stage / f"side-{index}" for index in range(len(pipelines))]

        def encode(stage: Path) -> None:
            self._check_suited(pipelines)
            augmented = self._augmented() if target.placeholders else []
            self._samples.cache_clear()
            encode_corpus(self.sets, augmented, pipelines, folders(stage))

        key = {"train": self._train_digest, "pipelines": json_digest(pipelines)}
        stage = self._stages.build("encode", key, encode, label=f"{self.size:,} pairs")
        *source_ids, target_ids = map(Sequences.load, folders(stage))
        pairs, summary = usable_pairs(source_ids, target_ids, self._config)
        if not len(pairs.usable):
            raise UserError(f"{self._corpus.files['train'][0]} leaves {summary}")
        if len(self.sets) == 1:
            notice(summary)
            return pairs
        notice(f"{summary} {describe_mixture(self.sets)}")
        return replace(pairs, usable=weighted(pairs.usable, self.sets))

    def _check_suited(self, pipelines: Sequence[Pipeline]) -> None:
        """Refuse a corpus in another language or tokenisation than a saved model's."""
        pairs, files = self._samples()[0], self._corpus.files["train"]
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

    def _read_samples(self) -> list[list[Pair]]:
        return [even_sample(each.pairs(), _SAMPLE_PAIRS // len(self.sets)) for each in self.sets]

    def _augment(self) -> list[Pair]:
        """Make the pairs that teach copying. They bear no tag, so no tagged set gives any."""
        samples = zip(self.sets, self._samples(), strict=True)
        pairs = [pair for each, sample in samples if not each.tagged for pair in sample]
        return augmented_pairs(pairs, self._finder)


def _found(config: DataConfig, stages: Stages, *, training_only: bool = False) -> Corpus:
    """Find a corpus. In a pod the first host alone builds a TFDS dataset, and shares its text."""
    kind, _, name = config.corpus.partition(":")
    if kind == "tfds" and this_host().total > 1:
        text = on_first(lambda: tfds_folder(name, config.source, config.target))

        def share(stage: Path) -> None:
            shutil.copytree(text, stage / "text", dirs_exist_ok=True)

        stage = stages.build("encode", {"tfds": text.name}, share)
        config = replace(config, corpus=str(stage / "text"))
    return Corpus.find(config, training_only=training_only)
