"""The page that explains a combination: weights, agreement, and each line's network."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxmt.combine.combiner import Combiner
from jaxmt.combine.decoders import Decision
from jaxmt.combine.system import Outputs
from jaxmt.combine.tuning import Tuning
from jaxmt.metrics.analysis import agreement_rates
from jaxmt.nbest import first_choices
from jaxmt.reports.html import write_page


def write_report(
    path: Path,
    combiner: Combiner,
    outputs: Outputs,
    combined: Sequence[str],
    decisions: Mapping[int, Decision],
    tuning: Tuning | None = None,
) -> None:
    """Write the page. `decisions` holds the lines to draw, by their number from 1."""
    weights = combiner.system_weights
    names = sorted(weights, key=lambda name: -weights[name])
    answers = [first_choices(outputs[name]) for name in names]
    write_page(
        path,
        "combination.html",
        combiner=combiner,
        tuning=tuning,
        names=names,
        weights=weights,
        answers=answers,
        combined=combined,
        rates=agreement_rates([*answers, combined]),
        decisions=decisions,
    )
