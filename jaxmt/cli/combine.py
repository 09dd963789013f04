"""`jaxmt combine`: one output from several systems' outputs."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from jaxmt.cli.options import Encoding, Output
from jaxmt.errors import UserError

REPORTED_LINES = 100


def combine(
    outputs: Annotated[
        list[Path], typer.Argument(help="The systems' files, plain or n-best, or a folder of them.")
    ],
    dev: Annotated[
        Path | None, typer.Option(help="A folder of the systems' dev outputs, named the same.")
    ] = None,
    dev_ref: Annotated[
        list[Path] | None, typer.Option(help="A reference for the dev outputs. Repeat for more.")
    ] = None,
    method: Annotated[
        Literal["network", "mbr"] | None,
        typer.Option(help="Decode a confusion network, or select a line.  [default: network]"),
    ] = None,
    aligner: Annotated[
        Literal["hmm", "ter", "cla", "ihmm"] | None,
        typer.Option(help="How a network's hypotheses are aligned.  [default: ter]"),
    ] = None,
    metric: Annotated[
        Literal["bleu", "chrf", "accuracy"] | None,
        typer.Option(help="What to tune for.  [default: bleu]"),
    ] = None,
    unit: Annotated[
        Literal["word", "character"] | None,
        typer.Option(help="What systems vote on.  [default: character for accuracy, else word]"),
    ] = None,
    keep_quotes: Annotated[
        bool, typer.Option("--keep-quotes", help="Do not adopt the references' quotation marks.")
    ] = False,
    save_weights: Annotated[Path | None, typer.Option(help="Save the weights as JSON.")] = None,
    weights: Annotated[Path | None, typer.Option(help="Apply saved weights.")] = None,
    nbest: Annotated[int | None, typer.Option(min=1, max=100, help="Print n-best rows.")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a report: FILE.html, or report.html in a folder.")
    ] = None,
    report_line: Annotated[
        list[int] | None,
        typer.Option(
            min=1, help=f"A line to draw.  [default: up to {REPORTED_LINES} from the top]"
        ),
    ] = None,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Combine several systems' outputs into a better one."""
    from jaxmt.combine.combiner import Combiner
    from jaxmt.combine.pool import count_lines, one_best
    from jaxmt.combine.tuning import tune, unit_for
    from jaxmt.console import notice
    from jaxmt.io.files import read_lines
    from jaxmt.io.folders import check_folder
    from jaxmt.io.nbest import nbest_rows
    from jaxmt.io.outputs import (
        find_outputs,
        find_partners,
        line_for_line,
        read_outputs,
    )
    from jaxmt.io.owned import check_report_folder, updating
    from jaxmt.io.writing import check_outputs, write_lines
    from jaxmt.nbest import first_choices

    if (dev is None) == bool(dev_ref):
        raise UserError("--dev and --dev-ref go together: the dev outputs and their references.")
    if weights and any([dev, method, aligner, metric, unit, keep_quotes]):
        raise UserError(
            "--weights holds every setting, so it takes no dev set and no other choice."
        )
    if report_line and not report:
        raise UserError("--report-line needs --report.")
    folder = report if report and report.suffix.lower() not in (".html", ".htm") else None
    if folder:
        check_report_folder(folder)
        report = folder / "report.html"
    elif report:
        check_folder(report.parent)

    files = find_outputs(outputs)
    partners = find_partners(files, dev) if dev else {}
    existing = report if report and report.parent.exists() else None
    check_outputs(
        [output, *filter(None, [save_weights, existing])],
        [*files.values(), *partners.values(), *(dev_ref or []), *filter(None, [weights])],
    )
    lists = read_outputs(files, encoding)
    unit = unit or unit_for(metric)
    lines = count_lines(lists, unit)
    drawn = set(report_line or range(1, min(lines, REPORTED_LINES) + 1)) if report else set()
    if drawn and max(drawn) > lines:
        raise UserError(f"--report-line {max(drawn)} is past the last line, {lines:,}.")

    method, aligner = method or "network", aligner or "ter"
    tuning = None
    if dev_ref:
        dev_lists = read_outputs(partners, encoding)
        matched = line_for_line(
            {partners[name]: each for name, each in dev_lists.items()}
            | {path: one_best(read_lines(path, encoding)) for path in dev_ref}
        )
        tuning = tune(
            {name: matched[path] for name, path in partners.items()},
            [first_choices(matched[path]) for path in dict.fromkeys(dev_ref)],
            metric or "bleu",
            method,
            aligner,
            unit,
            not keep_quotes,
        )
        notice(tuning.summary())
        combiner = tuning.combiner
    elif weights:
        combiner = Combiner.load(weights)
        if combiner.single is not None:
            notice(f"Combining did not gain on dev, so the output is {combiner.single}'s.")
    else:
        combiner = Combiner.unsupervised(lists, method=method, aligner=aligner, unit=unit)
        notice("With no --dev, weights come from agreement alone, and a gain cannot be checked.")

    answers, decisions = [], {}
    for number, decision in enumerate(
        combiner.decide(lists, nbest or 1, {at - 1 for at in drawn}), 1
    ):
        answers.append(decision.nbest)
        if number in drawn:
            decisions[number] = decision
    write_lines(output, nbest_rows(answers) if nbest else first_choices(answers))
    if save_weights:
        combiner.save(save_weights)
    if report:
        from jaxmt.reports.combination import write_report

        with updating(folder, "combination") if folder else nullcontext(report.parent) as place:
            page, combined = place / report.name, first_choices(answers)
            write_report(
                page, combiner, lists, combined, decisions, tuning, draw_all=bool(report_line)
            )
