"""Which plots a report shows. Each holds one section's systems, so that it stays legible."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from jaxmt.metrics import analysis
from jaxmt.metrics.evaluation import Evaluation, Result, SystemOutput, TestSet
from jaxmt.reports import plots
from jaxmt.reports.plots import Plot
from jaxmt.reports.tables import Cell, Column, Table, number_column

_CURVES = {"loss": "training loss", "dev_loss": "dev loss", "dev_bleu": "dev BLEU"}
_CURVE_POINTS = 500
_TRACES = 3


def learning_curves(evaluation: Evaluation) -> Iterator[Plot]:
    """Losses and dev BLEU against updates, from the training logs."""
    for section, results in _sections(evaluation).items():
        for key, label in _CURVES.items():
            series = {}
            for system in (result.system for result in results):
                # A resumed run logs some steps twice; the later record stands.
                logged = {each["step"]: each[key] for each in system.curve if key in each}
                if steps := sorted(logged)[:: len(logged) // _CURVE_POINTS + 1]:
                    series[system.name] = steps, [logged[step] for step in steps]
            if series:
                image = plots.line_plot("updates", label, series, _names(evaluation))
                yield Plot(_caption(section, label), image)


def checkpoint_curves(evaluation: Evaluation) -> Iterator[Plot]:
    label = evaluation.labels[evaluation.primary]
    series: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for result in evaluation.results:
        if result.system.checkpoint:
            run, step = result.system.checkpoint
            for name, scores in result.scores.items():
                steps, values = series[f"{run}, {name}"]
                steps.append(step)
                values.append(scores[evaluation.primary].value)
    if series:
        image = plots.line_plot("updates", label, series, [*_names(evaluation), *series])
        yield Plot(f"{label} of each checkpoint", image)


def length_plots(evaluation: Evaluation, test_set: TestSet) -> Iterator[Plot]:
    """The primary metric by length: a plot for each section, beside the baseline."""
    unit, buckets = analysis.length_buckets(test_set)
    scores = analysis.scores_by_length(evaluation, test_set)
    ticks = [f"{label}\n({len(lines):,})" for label, lines in buckets.items()]
    sections = {
        section: [result.system.name for result in results]
        for section, results in _sections(evaluation).items()
    }
    for section, names in sections.items():
        if len(sections) > 1 and set(names) <= set(evaluation.baseline):
            continue
        series = {
            name: (range(len(ticks)), list(scores[name].values()))
            for name in [*evaluation.baseline, *names]
        }
        label = evaluation.labels[evaluation.primary]
        image = plots.line_plot(f"{unit} (lines)", label, series, _names(evaluation), ticks)
        yield Plot(_caption(section, test_set.name), image)


def attention_plots(evaluation: Evaluation) -> Iterator[Plot]:
    """The first few traces of each section's best system."""
    leaders = [
        max(traced, key=lambda result: result.average[evaluation.primary].value).system
        for results in _sections(evaluation).values()
        if (traced := [result for result in results if result.system.traces])
    ]
    # Weights are the rarer sight, so a fusion that has them is shown even if it did not win.
    if not any(map(_member_weights, leaders)):
        leaders += [each.system for each in evaluation.results if _member_weights(each.system)][:1]
    for system in leaders:
        for trace in system.traces[: max(_TRACES // len(leaders), 1)]:
            yield Plot(system.name, plots.attention_plot(trace))


def member_weights_table(evaluation: Evaluation) -> Table | None:
    weights = {
        system.name: np.vstack(_member_weights(system))
        for system in (result.system for result in evaluation.results)
        if _member_weights(system)
    }
    if not weights:
        return None
    means = zip_longest(*(each.mean(axis=0) for each in weights.values()))
    columns = [
        Column("System", [Cell(name) for name in weights]),
        *(number_column(f"member {i}", each, ".3f") for i, each in enumerate(means, 1)),
        number_column("tokens", [len(each) for each in weights.values()], ","),
    ]
    return Table("Mean weight of each member over the traced tokens", columns)


def agreement_plots(evaluation: Evaluation) -> Iterator[Plot]:
    if len(names := _names(evaluation)) > 1:
        image = plots.agreement_plot(analysis.agreement(evaluation), names)
        yield Plot("The percentage of lines on which two systems give the same text", image)


def _names(evaluation: Evaluation) -> list[str]:
    return [result.system.name for result in evaluation.results]


def _sections(evaluation: Evaluation) -> dict[str, Sequence[Result]]:
    sections = defaultdict(list)
    for result in evaluation.results:
        sections[result.system.section].append(result)
    return dict(sections)


def _member_weights(system: SystemOutput) -> list[np.ndarray]:
    return [each.member_weights for each in system.traces if each.member_weights is not None]


def _caption(section: str, subject: str) -> str:
    return f"{section}: {subject}" if section else subject
