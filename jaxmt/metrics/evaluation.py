"""Several systems on several test sets: scores, gains over a baseline, and their significance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxmt.errors import UserError
from jaxmt.metrics import bootstrap
from jaxmt.metrics.scores import Bleu, Chrf, Lines, Metric, Ter, check_aligned, check_references
from jaxmt.metrics.trace import Trace
from jaxmt.text.script import is_chinese

BleuKind = Literal["cased", "uncased", "multi-bleu"]
_BLEU_LABELS = {"cased": "BLEU", "uncased": "uncased BLEU", "multi-bleu": "multi-bleu"}


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # for pytest, which goes by the name

    name: str
    references: Sequence[Lines]  # a list of lines for each reference file
    sources: Lines | None = None

    def __post_init__(self) -> None:
        check_references(self.references, f"The references of {self.name}")
        if self.sources is not None:
            check_aligned(self.sources, self.references, f"The sources of {self.name}")


@dataclass(frozen=True)
class SystemOutput:
    name: str
    hypotheses: Mapping[str, Lines]  # by the test set's name
    facts: Mapping[str, float | str] = field(default_factory=dict)  # further table columns
    section: str = ""  # a heading over its rows
    group: str = ""  # systems of one group are seeds of one recipe
    provenance: Mapping[str, Any] = field(default_factory=dict)  # config, data hash, seed
    curve: Sequence[Mapping[str, Any]] = ()  # the records of a training log
    traces: Sequence[Trace] = ()
    checkpoint: tuple[str, int] | None = None  # run and step, if it is one point of a curve


class Score(NamedTuple):
    value: float
    gain: float | None = None  # over the mean of the baseline systems
    margin: float | None = None  # half the 95% confidence interval
    p_value: float | None = None  # of the gain


@dataclass(frozen=True)
class Result:
    """One system's scores, by test set and then by metric: "bleu", "chrf" and perhaps "ter"."""

    system: SystemOutput
    scores: Mapping[str, Mapping[str, Score]]
    average: Mapping[str, Score]  # the plain mean over test sets
    statistics: Mapping[str, Mapping[str, np.ndarray]]  # a row a line


@dataclass(frozen=True)
class Evaluation:
    results: Sequence[Result]
    test_sets: Sequence[TestSet]
    baseline: Sequence[str]
    labels: Mapping[str, str]  # by metric
    bleu: Mapping[str, Bleu]  # by test set, to score any subset of lines
    signatures: Mapping[str, Mapping[str, str]]  # by test set, then by metric
    significance: bool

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
) -> Evaluation:
    """Score every system on every test set.

    `baseline` names systems or groups; gains are over their mean. `significance` adds confidence
    intervals, and a paired test of each gain.
    """
    _check(systems, test_sets)
    baseline = _baseline_systems(baseline, systems)
    in_baseline = np.array([system.name in baseline for system in systems])
    bleus = {each.name: _bleu_metric(each.references, bleu, tokenize) for each in test_sets}
    labels = {"bleu": _BLEU_LABELS[bleu], "chrf": "chrF"} | ({"ter": "TER"} if ter else {})

    statistics, samples, differing, signatures = {}, {}, {}, {}
    for test_set in test_sets:
        name = test_set.name
        metrics: dict[str, Metric] = {"bleu": bleus[name], "chrf": Chrf(test_set.references)}
        if ter:
            metrics["ter"] = Ter(test_set.references)
        signatures[name] = {key: metric.signature for key, metric in metrics.items()}
        for key, metric in metrics.items():
            statistics[name, key] = [metric.statistics(each.hypotheses[name]) for each in systems]
            samples[name, key] = _samples(metric, statistics[name, key], significance)
            differing[name, key] = _differing_lines(statistics[name, key], in_baseline)

    scores = {key: _scores(samples[key], differing[key], in_baseline) for key in samples}
    averages = {
        key: _scores(
            np.mean([samples[name, key] for name in bleus], axis=0),
            np.sum([differing[name, key] for name in bleus], axis=0),
            in_baseline,
        )
        for key in labels
    }
    results = [
        Result(
            system,
            scores={name: {key: scores[name, key][i] for key in labels} for name in bleus},
            average={key: averages[key][i] for key in labels},
            statistics={name: {key: statistics[name, key][i] for key in labels} for name in bleus},
        )
        for i, system in enumerate(systems)
    ]
    return Evaluation(results, test_sets, baseline, labels, bleus, signatures, significance)


def is_unsegmented_chinese(lines: Lines) -> bool:
    """Whether the text is Chinese with too few spaces for them to mark its words."""
    sample = "".join(lines[:1000])
    return is_chinese(lines) and sample.count(" ") < len(sample) / 6


def _bleu_metric(references: Sequence[Lines], kind: BleuKind, tokenize: str | None) -> Bleu:
    if kind not in _BLEU_LABELS:
        raise UserError(f"The BLEU kind {kind!r} is none of {', '.join(_BLEU_LABELS)}.")
    if kind != "multi-bleu":
        return Bleu(references, lowercase=kind == "uncased", tokenize=tokenize)
    # multi-bleu.perl splits at spaces only, and would see a line of raw Chinese as one word.
    tokenize = tokenize or ("zh" if is_unsegmented_chinese(references[0]) else "none")
    return Bleu(references, lowercase=True, tokenize=tokenize, smooth=False)


def _samples(metric: Metric, statistics: list[np.ndarray], resample: bool) -> np.ndarray:
    """A row a system: its score on the test set, then on each resampling of it."""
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
    for system in systems:
        for test_set in test_sets:
            if test_set.name not in system.hypotheses:
                raise UserError(f"{system.name} has no hypotheses for {test_set.name}.")
            check_aligned(
                system.hypotheses[test_set.name],
                test_set.references,
                f"The hypotheses of {system.name} for {test_set.name}",
            )


def _baseline_systems(names: Sequence[str], systems: Sequence[SystemOutput]) -> list[str]:
    chosen = []
    for name in [names] if isinstance(names, str) else names:
        named = [each.name for each in systems if each.name == name]
        grouped = [each.name for each in systems if each.group and each.group == name]
        if not (named or grouped):
            raise _unknown(name, systems)
        chosen += named or grouped
    return list(dict.fromkeys(chosen))


def _unknown(name: str, systems: Sequence[SystemOutput]) -> UserError:
    names = ", ".join(system.name for system in systems)
    return UserError(f"No system is named {name}; the names are {names}.")
