"""Closer looks at an evaluation: by length, over seeds, and between systems."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from jaxmt.metrics.evaluation import Evaluation, Result, TestSet, is_unsegmented_chinese
from jaxmt.metrics.scores import Chrf

_BUCKET_WIDTH = 10
_BUCKETS = 6


class LengthBuckets(NamedTuple):
    unit: str  # such as "source characters"
    lines: dict[str, np.ndarray]  # line indices by bucket, such as "11-20"; none is empty


class Spread(NamedTuple):
    seeds: int
    mean: Mapping[str, float]  # by metric
    deviation: Mapping[str, float | None]  # the sample standard deviation; None for one seed


class Difference(NamedTuple):
    test_set: TestSet
    line: int  # counted from 0
    chrf: tuple[float, float]


def subset_bleu(
    evaluation: Evaluation,
    result: Result,
    test_set: str,
    lines: np.ndarray | slice = slice(None),
    order: int = 4,
) -> float:
    """BLEU-`order` on some lines of a test set, given as indices or as a mask."""
    statistics = result.statistics[test_set]["bleu"][lines]
    return float(evaluation.bleu[test_set].score(statistics.sum(axis=0), order))


def bleu_by_order(evaluation: Evaluation, result: Result, test_set: str) -> list[float]:
    """BLEU-1 to BLEU-4: each takes the n-grams up to its order, and the brevity penalty."""
    return [subset_bleu(evaluation, result, test_set, order=order) for order in range(1, 5)]


def length_buckets(test_set: TestSet) -> LengthBuckets:
    """Lines by the length of their source, or of their first reference if there is no source."""
    side = "reference" if test_set.sources is None else "source"
    texts = test_set.references[0] if test_set.sources is None else test_set.sources
    by_character = is_unsegmented_chinese(texts)
    lengths = [len("".join(words) if by_character else words) for words in map(str.split, texts)]
    buckets = np.clip((np.array(lengths) - 1) // _BUCKET_WIDTH, 0, _BUCKETS - 1)
    lines = {}
    for bucket in sorted(set(buckets.tolist())):
        start = bucket * _BUCKET_WIDTH
        label = f">{start}" if bucket == _BUCKETS - 1 else f"{start + 1}-{start + _BUCKET_WIDTH}"
        lines[label] = np.flatnonzero(buckets == bucket)
    return LengthBuckets(f"{side} {'characters' if by_character else 'words'}", lines)


def bleu_by_length(evaluation: Evaluation, test_set: TestSet) -> dict[str, dict[str, float]]:
    """BLEU by system, then by length bucket."""
    buckets = length_buckets(test_set).lines
    return {
        result.system.name: {
            label: subset_bleu(evaluation, result, test_set.name, lines)
            for label, lines in buckets.items()
        }
        for result in evaluation.results
    }


def seed_spreads(evaluation: Evaluation) -> dict[str, Spread]:
    """For each group, the mean and deviation of its systems' averages over the test sets."""
    groups = defaultdict(list)
    for result in evaluation.results:
        if result.system.group:
            groups[result.system.group].append(result.average)
    spreads = {}
    for group, seeds in groups.items():
        values = {key: [seed[key].value for seed in seeds] for key in evaluation.labels}
        spreads[group] = Spread(
            len(seeds),
            {key: fmean(each) for key, each in values.items()},
            {key: stdev(each) if len(each) > 1 else None for key, each in values.items()},
        )
    return spreads


def agreement(evaluation: Evaluation) -> np.ndarray:
    outputs = (result.system.hypotheses for result in evaluation.results)
    return agreement_rates(
        [[line for each in evaluation.test_sets for line in own[each.name]] for own in outputs]
    )


def agreement_rates(systems: Sequence[Sequence[str]]) -> np.ndarray:
    """The share of lines on which two systems give the same text: [systems, systems]."""
    ids: dict[str, int] = {}
    answers = np.array(
        [[ids.setdefault(" ".join(line.split()), len(ids)) for line in lines] for lines in systems]
    )
    return np.array([(answers == row).sum(axis=1) for row in answers]) / max(answers.shape[1], 1)


def largest_leads(
    evaluation: Evaluation, leader: Result, other: Result, count: int
) -> list[Difference]:
    """The lines on which `leader` is furthest ahead of `other` by chrF."""
    leads = []
    for test_set in evaluation.test_sets:
        ahead, behind = (
            Chrf.score(result.statistics[test_set.name]["chrf"]).tolist()
            for result in (leader, other)
        )
        leads += [
            Difference(test_set, line, pair)
            for line, pair in enumerate(zip(ahead, behind, strict=True))
            if pair[0] > pair[1]
        ]
    return sorted(leads, key=lambda lead: lead.chrf[1] - lead.chrf[0])[:count]
