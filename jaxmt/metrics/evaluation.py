"""Scores of systems on test sets of sentences or names, with gains and their significance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from jaxmt.console import notice
from jaxmt.errors import UserError, nearest
from jaxmt.metrics import bootstrap, names
from jaxmt.metrics.forms import form_mismatches
from jaxmt.metrics.scores import (
    Bleu,
    Chrf,
    Lines,
    Metric,
    Ter,
    check_aligned,
    check_references,
    filled,
    present,
)
from jaxmt.metrics.trace import Trace
from jaxmt.nbest import ListingSystem, System
from jaxmt.plugins import Registry
from jaxmt.text.script import is_chinese

BleuKind = Literal["cased", "uncased", "multi-bleu"]
LISTED = "listed names"  # the fact that counts the test names in a model's training list
_BLEU_LABELS = {"cased": "BLEU", "uncased": "uncased BLEU", "multi-bleu": "multi-bleu"}
_LABELS = {"chrf": "chrF", "ter": "TER"}
_METRICS = Registry[Any]("metric", object, {"bleu": Bleu, "chrf": Chrf, "ter": Ter})


@dataclass(frozen=True)
class TestSet:
    """References, and perhaps the sources that they translate."""

    __test__ = False  # for pytest, which goes by the name

    name: str
    references: Sequence[Lines]  # a list of lines for each reference file
    sources: Lines | None = None
    of_names: bool = False  # it is scored by the NEWS measures, not by BLEU and chrF
    unseen: Sequence[bool] = ()  # for each name, whether the training list lacks it

    def __post_init__(self) -> None:
        check_references(self.references, f"The references of {self.name}")
        if self.sources is not None:
            check_aligned(self.sources, self.references, f"The sources of {self.name}")

    @cached_property
    def referenced(self) -> np.ndarray:
        """Whether each line has a reference, and so is scored."""
        return present(self.references).sum(axis=0) > 0

    @property
    def missing_references(self) -> str:
        """A sentence on the blank references, or "" if there is none."""
        counts = present(self.references).sum(axis=0)
        none, fewer = (counts == 0).sum(), ((counts > 0) & (counts < len(self.references))).sum()
        parts = [f"{none:,} with no reference, not scored"] if none else []
        if fewer and not self.of_names:
            parts.append(f"{fewer:,} blank in some references, scored against the rest")
        return f"Of {len(counts):,} lines in {self.name}: {'; '.join(parts)}." if parts else ""

    @classmethod
    def from_names(
        cls, name: str, answers: Mapping[str, Lines], unseen: Sequence[bool] = ()
    ) -> Self:
        """A test set of names, from the right answers of each."""
        return cls(name, names.by_reference(answers.values()), [*answers], True, unseen)


@dataclass(frozen=True)
class SystemOutput:
    """What one system wrote for each test set, and what a report says about it."""

    name: str
    hypotheses: Mapping[str, Lines]  # by the test set's name
    facts: Mapping[str, float | str] = field(default_factory=dict)  # further table columns
    section: str = ""  # a heading over its rows
    group: str = ""  # systems of one group are seeds of one recipe
    provenance: Mapping[str, Any] = field(default_factory=dict)  # config, data hash, seed
    curve: Sequence[Mapping[str, Any]] = ()  # the records of a training log
    traces: Sequence[Trace] = ()
    checkpoint: tuple[str, int] | None = None  # run and step, if it is one point of a curve
    nbest: Mapping[str, Sequence[Lines]] = field(default_factory=dict)  # for tests of names

    @classmethod
    def from_lists(cls, name: str, nbest: Mapping[str, Sequence[Lines]], **fields: Any) -> Self:
        """The output that has these candidates, best first, for each line of each test set."""
        firsts = {key: [next(iter(each), "") for each in lists] for key, lists in nbest.items()}
        return cls(name, firsts, nbest=nbest, **fields)

    @classmethod
    def from_system(
        cls, name: str, system: System, test_sets: Sequence[TestSet], **options: Any
    ) -> Self:
        """Decode every test set's sources. The options go to `system.nbest`.

        Look-up is off unless they ask for it, since it would score the list and not the model.
        """
        nbest, facts = {}, {}
        if isinstance(system, ListingSystem):
            options = {"look_up": False} | options
            lines = [line for each in test_sets for line in each.sources or ()]
            facts = {LISTED: sum(map(system.is_listed, lines))}
        for each in test_sets:
            if each.sources is None:
                raise UserError(f"A model needs the source text of {each.name}; give --source.")
            lists = system.nbest(each.sources, names.DEPTH if each.of_names else 1, **options)
            nbest[each.name] = [[text for text, _ in candidates] for candidates in lists]
        return cls.from_lists(name, nbest, facts=facts)


class Score(NamedTuple):
    value: float
    gain: float | None = None  # over the mean of the baseline systems
    margin: float | None = None  # half the 95% confidence interval
    p_value: float | None = None  # of the gain


class Lead(NamedTuple):
    """The paired test of the best system against the next best of another group."""

    winner: str
    runner_up: str
    gain: float
    p_value: float


@dataclass(frozen=True)
class Result:
    """One system's scores, by test set and then by metric, such as "bleu", "chrf" or "acc"."""

    system: SystemOutput
    scores: Mapping[str, Mapping[str, Score]]
    average: Mapping[str, Score]  # the plain mean over test sets
    statistics: Mapping[str, Mapping[str, np.ndarray]]  # a row a line


@dataclass(frozen=True)
class Evaluation:
    """Every system's `Result`, which `evaluation[name]` looks up."""

    results: Sequence[Result]
    test_sets: Sequence[TestSet]
    baseline: Sequence[str]
    labels: Mapping[str, str]  # by metric; the primary one comes first
    metrics: Mapping[str, Mapping[str, Metric]]  # by test set, then by metric
    significance: bool
    warnings: Sequence[str] = ()  # likely causes of a score that misleads

    @cached_property
    def lead(self) -> Lead | None:
        """By the primary metric. It is None without `significance`, or a runner-up."""
        best, *others = self.ranking
        rivals = [r for r in others if not r.system.group or r.system.group != best.system.group]
        if not (self.significance and rivals):
            return None
        samples, differing, second = [], 0, np.array([False, True])
        for test_set in self.test_sets:
            pair = [each.statistics[test_set.name][self.primary] for each in (best, rivals[0])]
            samples.append(
                resampled_scores(self.metrics[test_set.name][self.primary], pair, test_set, True)
            )
            differing += _differing_lines(pair, second)
        score, _ = _scores(np.mean(samples, axis=0), np.array(differing), second)
        return Lead(best.system.name, rivals[0].system.name, score.gain or 0, score.p_value or 1)

    @property
    def of_names(self) -> bool:
        return self.test_sets[0].of_names

    @property
    def primary(self) -> str:
        """The metric that ranks the systems: "bleu", or "acc" for names."""
        return next(iter(self.labels))

    def lower_is_better(self, key: str) -> bool:
        return getattr(self.metrics[self.test_sets[0].name][key], "lower_is_better", False)

    @property
    def ranking(self) -> list[Result]:
        """The results, best first."""
        return sorted(self.results, key=lambda result: -result.average[self.primary].value)

    @property
    def signatures(self) -> dict[str, dict[str, str]]:
        """By test set, then by metric."""
        return {
            name: {key: metric.signature for key, metric in metrics.items()}
            for name, metrics in self.metrics.items()
        }

    def __getitem__(self, name: str) -> Result:
        for result in self.results:
            if result.system.name == name:
                return result
        raise _unknown(name, [result.system for result in self.results])


def evaluate(
    systems: Sequence[SystemOutput],
    test_sets: Sequence[TestSet],
    *,
    baseline: Sequence[str] = (),
    bleu: BleuKind = "cased",
    significance: bool = False,
    ter: bool = False,
    tokenize: str | None = None,
    metrics: Sequence[str] = (),
) -> Evaluation:
    """Score every system on every test set.

    `baseline` names systems or groups; gains are over their mean. `significance` adds confidence
    intervals, and a paired test of each gain. `bleu`, `ter` and `tokenize` are for sentences.
    `metrics` names further ones, which plugins give.
    """
    _check(systems, test_sets)
    baseline = _baseline_systems(baseline, systems)
    in_baseline = np.array([system.name in baseline for system in systems])
    labels = _labels(test_sets, bleu, ter)
    labels |= {key: label for key, label in metric_labels(metrics).items() if key not in labels}
    scorers = {
        each.name: {key: _metric(key, each, bleu, tokenize) for key in labels} for each in test_sets
    }

    statistics, samples, differing = {}, {}, {}
    for test_set, key in product(test_sets, labels):
        name = test_set.name
        statistics[name, key] = [_statistics(scorers[name][key], each, name) for each in systems]
        samples[name, key] = resampled_scores(
            scorers[name][key], statistics[name, key], test_set, significance
        )
        differing[name, key] = _differing_lines(statistics[name, key], in_baseline)

    scores = {key: _scores(samples[key], differing[key], in_baseline) for key in samples}
    averages = {
        key: _scores(
            np.mean([samples[name, key] for name in scorers], axis=0),
            np.sum([differing[name, key] for name in scorers], axis=0),
            in_baseline,
        )
        for key in labels
    }
    results = [
        Result(
            system,
            scores={name: {key: scores[name, key][i] for key in labels} for name in scorers},
            average={key: averages[key][i] for key in labels},
            statistics={on: {key: statistics[on, key][i] for key in labels} for on in scorers},
        )
        for i, system in enumerate(systems)
    ]
    warnings = [
        warning
        for each in test_sets
        for warning in form_mismatches(
            {system.name: system.hypotheses[each.name] for system in systems}, each.references
        )
    ]
    for warning in (warnings := list(dict.fromkeys(warnings))):
        notice(warning)
    return Evaluation(results, test_sets, baseline, labels, scorers, significance, warnings)


def metric_labels(keys: Sequence[str]) -> dict[str, str]:
    """The heading of each of these metrics. One that is not installed is refused."""
    for key in keys:
        if key not in _METRICS:
            raise UserError(f"There is no metric {key!r}; {nearest(key, _METRICS)}")
    return {key: _LABELS.get(key, key) for key in keys}


def is_unsegmented_chinese(lines: Lines) -> bool:
    """Whether the text is Chinese with too few spaces for them to mark its words."""
    sample = "".join(lines[:1000])
    return is_chinese(lines) and sample.count(" ") < len(sample) / 6


def _metric(key: str, test_set: TestSet, bleu: BleuKind, tokenize: str | None) -> Metric:
    if key == "bleu":
        return _bleu_metric(test_set.references, bleu, tokenize)
    if key == "acc_unseen":
        return names.NameMetric(test_set.references, counted=test_set.unseen)
    if key in names.LABELS:
        return names.NameMetric(test_set.references, key)
    if key in _METRICS.own:
        return _METRICS[key](test_set.references)
    return _METRICS[key](test_set.references, test_set.sources)


def _labels(test_sets: Sequence[TestSet], bleu: BleuKind, ter: bool) -> dict[str, str]:
    """The metrics that apply, with their headings."""
    if test_sets[0].of_names:
        unseen = [each.unseen for each in test_sets]
        mixed = all(map(any, unseen)) and not all(map(all, unseen))
        return names.LABELS | ({"acc_unseen": "ACC unseen"} if mixed else {})
    if bleu not in _BLEU_LABELS:
        raise UserError(f"The BLEU kind {bleu!r} is none of {', '.join(_BLEU_LABELS)}.")
    return {"bleu": _BLEU_LABELS[bleu]} | metric_labels(["chrf", "ter"] if ter else ["chrf"])


def _statistics(metric: Metric, system: SystemOutput, test_set: str) -> np.ndarray:
    if isinstance(metric, names.NameMetric) and test_set in system.nbest:
        return metric.statistics(system.nbest[test_set])
    return np.asarray(metric.statistics(system.hypotheses[test_set]))


def _bleu_metric(references: Sequence[Lines], kind: BleuKind, tokenize: str | None) -> Bleu:
    if kind != "multi-bleu":
        return Bleu(references, lowercase=kind == "uncased", tokenize=tokenize)
    # multi-bleu.perl splits at spaces only, and would see a line of raw Chinese as one word.
    tokenize = tokenize or ("zh" if is_unsegmented_chinese(filled(references)[0]) else "none")
    return Bleu(references, lowercase=True, tokenize=tokenize, smooth=False)


def resampled_scores(
    metric: Metric, statistics: list[np.ndarray], test_set: TestSet, resample: bool
) -> np.ndarray:
    """A row a system: its score on the test set, then on each resampling of it."""
    statistics = [lines[test_set.referenced] for lines in statistics]
    sums = np.array([lines.sum(axis=0, keepdims=True) for lines in statistics])
    if resample:
        sums = np.concatenate([sums, bootstrap.resampled_sums(statistics)], axis=1)
    return metric.score(sums)


def _differing_lines(statistics: list[np.ndarray], in_baseline: np.ndarray) -> np.ndarray:
    """For each system, the number of lines that it scores differently from some baseline."""
    stacked = np.array(statistics)
    baselines = stacked[in_baseline]
    return np.array([(lines != baselines).any(axis=(0, 2)).sum() for lines in stacked])


def _scores(samples: np.ndarray, differing: np.ndarray, in_baseline: np.ndarray) -> list[Score]:
    resampled = samples.shape[1] > 1
    scores = []
    for row, lines, is_baseline in zip(samples, differing.tolist(), in_baseline, strict=True):
        score = Score(float(row[0]), margin=bootstrap.margin(row[1:]) if resampled else None)
        if in_baseline.any() and not is_baseline:
            gains = row - samples[in_baseline].mean(axis=0)
            p_value = bootstrap.p_value(gains[0], gains[1:], lines) if resampled else None
            score = score._replace(gain=float(gains[0]), p_value=p_value)
        scores.append(score)
    return scores


def _check(systems: Sequence[SystemOutput], test_sets: Sequence[TestSet]) -> None:
    for kind, named in (("system", systems), ("test set", test_sets)):
        if not named:
            raise UserError(f"There is no {kind} to evaluate.")
        [(name, times)] = Counter(each.name for each in named).most_common(1)
        if times > 1:
            raise UserError(f"More than one {kind} is named {name}.")
    if len({each.of_names for each in test_sets}) > 1:
        raise UserError("Names and sentences have different metrics, so evaluate them apart.")
    for system in systems:
        for test_set in test_sets:
            if test_set.name not in system.hypotheses:
                raise UserError(f"{system.name} has no hypotheses for {test_set.name}.")
            check_aligned(
                system.hypotheses[test_set.name],
                test_set.references,
                f"The hypotheses of {system.name} for {test_set.name}",
            )


def _baseline_systems(given: Sequence[str], systems: Sequence[SystemOutput]) -> list[str]:
    chosen = []
    for name in [given] if isinstance(given, str) else given:
        named = [each.name for each in systems if each.name == name]
        grouped = [each.name for each in systems if each.group and each.group == name]
        if not (named or grouped):
            raise _unknown(name, systems)
        chosen += named or grouped
    return list(dict.fromkeys(chosen))


def _unknown(name: str, systems: Sequence[SystemOutput]) -> UserError:
    known = ", ".join(system.name for system in systems)
    return UserError(f"No system is named {name}; the names are {known}.")
