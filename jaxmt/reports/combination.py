"""The page that explains a combination: weights, agreement, and each line's network."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby, takewhile
from pathlib import Path

from jaxmt.combine.combiner import Combiner
from jaxmt.combine.decoders import Decision
from jaxmt.combine.system import Outputs
from jaxmt.combine.tuning import Tuning
from jaxmt.metrics.analysis import agreement_rates
from jaxmt.nbest import first_choices
from jaxmt.reports.html import render, write_page
from jaxmt.reports.plots import Plot, agreement_plot
from jaxmt.reports.tables import Cell, Column, Table, number_column

_PAGE_BYTES = 950_000


def write_report(
    path: Path,
    combiner: Combiner,
    outputs: Outputs,
    combined: Sequence[str],
    decisions: Mapping[int, Decision],
    tuning: Tuning | None = None,
    *,
    draw_all: bool = False,
) -> None:
    """Write the page. `decisions` holds the lines to draw, by their number from 1.

    Unless `draw_all`, it draws only as many of them as keep the page under a megabyte.
    """
    weights = combiner.system_weights
    names = sorted(weights, key=lambda name: -weights[name])
    labels = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    answers = [first_choices(outputs[name]) for name in names]
    columns = [Column("System", [*map(Cell, labels)])]
    if tuning:
        scores = [tuning.system_scores[name] for name in names]
        columns.append(number_column(f"Dev {tuning.metric}", scores, best=max))
    columns.append(number_column("Weight", [weights[name] for name in names], ".3f"))
    agreement = agreement_plot(agreement_rates([*answers, combined]), [*labels, "combined"])

    def numbers(systems: Sequence[int]) -> str:
        if len(systems) == len(names):
            return "all"
        return _ranges(sorted(names.index(combiner.systems[at]) + 1 for at in systems))

    lines = [
        render(
            "combination_line.html",
            number=number,
            text=combined[number - 1],
            slots=decision.slots,
            answers={label: own[number - 1] for label, own in zip(labels, answers, strict=True)},
            numbers=numbers,
            is_open=len(decisions) <= 10 or number == min(decisions),
        )
        for number, decision in decisions.items()
    ]
    if not draw_all:
        sizes = accumulate(len(line.encode(errors="replace")) for line in lines)
        lines = lines[: len([*takewhile(lambda size: size + len(agreement) < _PAGE_BYTES, sizes)])]
    write_page(
        path,
        "combination.html",
        combiner=combiner,
        tuning=tuning,
        weights=Table("Weights", columns),
        agreement=Plot("The percentage of lines on which two answers are the same", agreement),
        total=len(combined),
        lines=lines,
    )


def _ranges(numbers: Sequence[int]) -> str:
    """1, 2, 3, 5 and 6 as `1-3 5 6`."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return " ".join(f"{r[0]}-{r[-1]}" if len(r) > 2 else " ".join(map(str, r)) for r in runs)
