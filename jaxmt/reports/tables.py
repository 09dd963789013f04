"""What an evaluation's tables say, whichever format shows them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from numbers import Integral
from typing import NamedTuple

from rich.cells import cell_len

from jaxmt.metrics import analysis, bootstrap
from jaxmt.metrics.evaluation import LISTED, Evaluation, TestSet
from jaxmt.metrics.names import DEPTH

_SURE = 0.025  # half of 0.05, since the winner was not named beforehand


class Cell(NamedTuple):
    text: str
    value: float | None = None  # None for text, which every format must escape
    best: bool = False


class Column(NamedTuple):
    heading: str
    cells: Sequence[Cell]

    @property
    def numeric(self) -> bool:
        return any(cell.value is not None for cell in self.cells)

    @property
    def width(self) -> int:
        """In characters, of which a Han character counts for two."""
        return max(max(len(t), cell_len(t)) for t in [self.heading, *(c.text for c in self.cells)])


class Table(NamedTuple):
    """Columns of cells, which each format then lays out."""

    title: str
    columns: Sequence[Column]  # the first names the rows
    sections: Sequence[str] = ()  # each row's heading
    notes: Sequence[str] = ()

    def blocks(self) -> Iterator[tuple[str, list[tuple[Cell, ...]]]]:
        """Each section's heading and rows."""
        rows = list(zip(*(column.cells for column in self.columns), strict=True))
        headed = zip(self.sections or [""] * len(rows), rows, strict=True)
        for heading, block in groupby(headed, key=lambda pair: pair[0]):
            yield heading, [row for _, row in block]


def all_tables(evaluation: Evaluation) -> dict[str, Table]:
    """Every table that applies, by the stem of its file name."""
    tables = {"scores": scores_table(evaluation)}
    several = len(evaluation.test_sets) > 1
    if analysis.seed_spreads(evaluation):
        tables["seeds"] = seeds_table(evaluation)
    if several:
        tables |= {key: metric_table(evaluation, key) for key in list(evaluation.labels)[1:]}
    if "bleu" in evaluation.labels:
        tables["orders"] = orders_table(evaluation)
    for number, test_set in enumerate(evaluation.test_sets, 1):
        tables[f"length-{number}" if several else "length"] = length_table(evaluation, test_set)
    return tables


def scores_table(evaluation: Evaluation) -> Table:
    """The primary metric in full, the other metrics' averages, and the systems' facts."""
    systems = [result.system for result in evaluation.results]
    columns = _metric_columns(evaluation, evaluation.primary)
    for key, label in list(evaluation.labels.items())[1:]:
        averages = [result.average[key].value for result in evaluation.results]
        columns.append(_score_column(evaluation, label, key, averages))
    for heading in dict.fromkeys(heading for system in systems for heading in system.facts):
        columns.append(Column(heading, [_fact(system.facts.get(heading)) for system in systems]))
    title = f"Scores on {', '.join(test_set.name for test_set in evaluation.test_sets)}"
    notes = [*_verdict(evaluation), *_notes(evaluation, *evaluation.labels)]
    return _system_table(evaluation, title, columns, notes)


def metric_table(evaluation: Evaluation, key: str) -> Table:
    title = f"{evaluation.labels[key]} by test set"
    columns = _metric_columns(evaluation, key)
    return _system_table(evaluation, title, columns, _notes(evaluation, key))


def seeds_table(evaluation: Evaluation) -> Table:
    spreads = analysis.seed_spreads(evaluation)
    columns = [
        Column("Recipe", [Cell(group) for group in spreads]),
        Column("seeds", [_fact(spread.seeds) for spread in spreads.values()]),
    ]
    for key, label in evaluation.labels.items():
        columns += [
            _score_column(evaluation, label, key, [each.mean[key] for each in spreads.values()]),
            number_column(
                "s.d.", [each.deviation[key] for each in spreads.values()], number_style(key)
            ),
        ]
    return Table("Mean and standard deviation over seeds", columns)


def orders_table(evaluation: Evaluation) -> Table:
    columns = []
    for test_set in evaluation.test_sets:
        prefix = f"{test_set.name} " if len(evaluation.test_sets) > 1 else ""
        rows = [
            analysis.bleu_by_order(evaluation, each, test_set.name) for each in evaluation.results
        ]
        columns += [
            number_column(f"{prefix}BLEU-{order}", values, best=max)
            for order, values in enumerate(zip(*rows, strict=True), 1)
        ]
    note = "BLEU-n takes the n-grams up to order n, and the brevity penalty."
    return _system_table(evaluation, f"{evaluation.labels['bleu']} by order", columns, [note])


def length_table(evaluation: Evaluation, test_set: TestSet) -> Table:
    unit, buckets = analysis.length_buckets(test_set)
    rows = analysis.scores_by_length(evaluation, test_set).values()
    key = evaluation.primary
    columns = [
        _score_column(evaluation, label, key, [row[label] for row in rows]) for label in buckets
    ]
    title = f"{evaluation.labels[key]} on {test_set.name} by length in {unit}"
    sizes = ", ".join(f"{len(lines):,}" for lines in buckets.values())
    return _system_table(evaluation, title, columns, [f"Lines in each bucket: {sizes}."])


def _system_table(
    evaluation: Evaluation, title: str, columns: Sequence[Column], notes: Sequence[str]
) -> Table:
    systems = [result.system for result in evaluation.results]
    names = Column("System", [Cell(system.name) for system in systems])
    return Table(title, [names, *columns], [system.section for system in systems], notes)


def _metric_columns(evaluation: Evaluation, key: str) -> list[Column]:
    """The score on each test set, their average, and what is known about that average."""
    label, results = evaluation.labels[key], evaluation.results
    columns = []
    if len(evaluation.test_sets) > 1:
        label = f"mean {label}"
        columns += [
            _score_column(
                evaluation, on.name, key, [each.scores[on.name][key].value for each in results]
            )
            for on in evaluation.test_sets
        ]
    averages = [result.average[key] for result in results]
    columns += [
        _score_column(evaluation, label, key, [score.value for score in averages]),
        number_column("±", [score.margin for score in averages], number_style(key)),
        number_column("gain", [score.gain for score in averages], f"+z{number_style(key)}"),
        number_column("p", [score.p_value for score in averages], ".3f"),
    ]
    return [column for column in columns if column.numeric]


def _verdict(evaluation: Evaluation) -> Iterator[str]:
    if lead := evaluation.lead:
        gain = format(lead.gain, number_style(evaluation.primary))
        doubt = "" if lead.p_value < _SURE else ", which may be chance"
        yield (
            f"{lead.winner} leads the runner-up, {lead.runner_up}, by {gain} "
            f"{evaluation.labels[evaluation.primary]} (p = {lead.p_value:.3f}){doubt}."
        )


def _notes(evaluation: Evaluation, *keys: str) -> list[str]:
    """How to read the columns, then the signatures."""
    notes = []
    label = evaluation.labels[keys[0]]
    if len(evaluation.test_sets) > 1:
        others = "; every later score is a mean over them" if len(keys) > 1 else ""
        notes.append(f"The test sets' columns hold {label}{others}.")
    gains = 0 < len(evaluation.baseline) < len(evaluation.results)
    if gains:
        mean = "the mean of " if len(evaluation.baseline) > 1 else ""
        notes.append(f"gain: in {label}, over {mean}{', '.join(evaluation.baseline)}.")
    if evaluation.significance:
        test = "; p: paired test of the gain" if gains else ""
        notes.append(
            f"±: 95% interval{test} "
            f"({bootstrap.RESAMPLES:,} bootstrap resamples, seed {bootstrap.SEED})."
        )
    if "acc_unseen" in keys:
        unseen = sum(sum(each.unseen) for each in evaluation.test_sets)
        notes.append(f"unseen: the {unseen:,} names that the training list lacks.")
    if any(LISTED in result.system.facts for result in evaluation.results):
        notes.append(f"{LISTED}: those in the model's own list, which it did not look up.")
    notes += evaluation.warnings
    notes += filter(None, (each.missing_references for each in evaluation.test_sets))
    if evaluation.of_names:
        count = sum(len(each.references[0]) for each in evaluation.test_sets)
        return [*notes, f"{count:,} names; the {DEPTH} best answers, in any case."]
    for key in keys:
        signatures = {name: each[key] for name, each in evaluation.signatures.items()}
        if len(shared := set(signatures.values())) == 1:
            notes.append(f"{evaluation.labels[key]}: {shared.pop()}")
        else:
            notes += [f"{evaluation.labels[key]}, {on}: {each}" for on, each in signatures.items()]
    return notes


def _score_column(
    evaluation: Evaluation, heading: str, key: str, scores: Sequence[float]
) -> Column:
    return number_column(
        heading, scores, number_style(key), min if evaluation.lower_is_better(key) else max
    )


def number_style(key: str) -> str:
    """The number format of a metric: percentages have two decimals, and names' shares three."""
    return ".2f" if key in ("bleu", "chrf", "ter") else ".3f"


def number_column(
    heading: str,
    values: Sequence[float | None],
    style: str = ".2f",
    best: Callable[..., float] | None = None,
) -> Column:
    """A column of formatted numbers. `best` is `min` or `max`, and picks those to set in bold."""
    texts = ["" if value is None else format(value, style) for value in values]
    top = format(best(values), style) if best and len(set(texts)) > 1 else None
    return Column(
        heading, [Cell(text, value, text == top) for text, value in zip(texts, values, strict=True)]
    )


def _fact(fact: float | str | None) -> Cell:
    if fact is None or isinstance(fact, str):
        return Cell(fact or "")
    whole = isinstance(fact, Integral) or abs(fact) >= 100
    return Cell(format(fact, ",.0f" if whole else "#.3g"), fact)
