"""Closer looks at an evaluation: by length, over seeds, and between systems."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple, cast

import numpy as np

from jaxmt.metrics.evaluation import Evaluation, Result, TestSet, is_unsegmented_chinese
from jaxmt.metrics.scores import Bleu, filled

_BUCKETS = 6


class LengthBuckets(NamedTuple):
    unit: str  # such as "source characters"
    lines: dict[str, np.ndarray]  # line indices by bucket, such as "11-20"; none is empty


class Spread(NamedTuple):
    seeds: int
    mean: Mapping[str, float]  # by metric
    deviation: Mapping[str, float | None]  # the sample standard deviation; None for one seed


class LineLead(NamedTuple):
    """A line on which one system scores above another."""

    test_set: TestSet
    line: int  # counted from 0
    scores: tuple[float, float]


def subset_bleu(
    evaluation: Evaluation,
    result: Result,
    test_set: str,
    lines: np.ndarray | slice = slice(None),
    order: int = 4,
) -> float:
    """BLEU-`order` on some lines of a test set, given as indices or as a mask."""
    statistics = result.statistics[test_set]["bleu"][lines]
    metric = cast(Bleu, evaluation.metrics[test_set]["bleu"])
    return float(metric.score(statistics.sum(axis=0), order))


def bleu_by_order(evaluation: Evaluation, result: Result, test_set: str) -> list[float]:
    """BLEU-1 to BLEU-4: each takes the n-grams up to its order, and the brevity penalty."""
    return [subset_bleu(evaluation, result, test_set, order=order) for order in range(1, 5)]


def length_buckets(test_set: TestSet) -> LengthBuckets:
    """Lines by the length of their source, or of their first reference if there is no source."""
    side = "reference" if test_set.sources is None else "source"
    texts = filled(test_set.references)[0] if test_set.sources is None else test_set.sources
    chinese = is_unsegmented_chinese(texts)
    by_character = chinese or test_set.of_names
    width = 10 if not test_set.of_names else 1 if chinese else 2
    lengths = [len("".join(words) if by_character else words) for words in map(str.split, texts)]
    buckets = np.clip((np.array(lengths) - 1) // width, 0, _BUCKETS - 1)
    buckets[~test_set.referenced] = -1
    lines = {}
    for bucket in sorted(set(buckets.tolist()) - {-1}):
        start = bucket * width
        label = f"{start + 1}-{start + width}" if width > 1 else f"{start + 1}"
        lines[f">{start}" if bucket == _BUCKETS - 1 else label] = np.flatnonzero(buckets == bucket)
    return LengthBuckets(f"{side} {'characters' if by_character else 'words'}", lines)


def scores_by_length(evaluation: Evaluation, test_set: TestSet) -> dict[str, dict[str, float]]:
    """The primary metric by system, then by length bucket."""
    buckets, name, key = length_buckets(test_set).lines, test_set.name, evaluation.primary
    metric = evaluation.metrics[name][key]
    return {
        result.system.name: {
            label: float(metric.score(result.statistics[name][key][lines].sum(axis=0)))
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
    """The `agreement_rates` of the systems over all test sets. Names agree in any case."""
    fold = str.lower if evaluation.of_names else str
    outputs = (result.system.hypotheses for result in evaluation.results)
    return agreement_rates(
        [[fold(line) for on in evaluation.test_sets for line in own[on.name]] for own in outputs]
    )


def agreement_rates(systems: Sequence[Sequence[str]]) -> np.ndarray:
    """The share of lines on which two systems give the same text: [systems, systems]."""
    ids: dict[str, int] = {}
    answers = np.array(
        [[ids.setdefault(" ".join(line.split()), len(ids)) for line in lines] for lines in systems]
    )
    return np.array([(answers == row).sum(axis=1) for row in answers]) / max(answers.shape[1], 1)


def line_metric(evaluation: Evaluation) -> str:
    """The metric that is smooth enough to score a single line."""
    return "mean_f" if evaluation.of_names else "chrf"


def largest_leads(
    evaluation: Evaluation, leader: Result, other: Result, count: int
) -> list[LineLead]:
    """The lines on which `leader` is furthest ahead of `other`, by the `line_metric`."""
    leads, key = [], line_metric(evaluation)
    for test_set in evaluation.test_sets:
        metric = evaluation.metrics[test_set.name][key]
        ahead, behind = (
            metric.score(result.statistics[test_set.name][key]).tolist()
            for result in (leader, other)
        )
        pairs = enumerate(zip(ahead, behind, strict=True))
        leads += [LineLead(test_set, line, pair) for line, pair in pairs if pair[0] > pair[1]]
    return sorted(leads, key=lambda lead: lead.scores[1] - lead.scores[0])[:count]
