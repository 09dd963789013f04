"""`jaxmt evaluate`, where the references are names."""

from pathlib import Path

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.files import write_lines
from jaxmt.io.name_answers import NameTest, read_answers
from jaxmt.io.outputs import renamed, short_names
from jaxmt.loading import load_transliterator
from jaxmt.metrics.names import DEPTH
from jaxmt.reports.names import Answers, NameEvaluation, print_tables, write_names_report
from jaxmt.reports.records import as_json
from jaxmt.text.script import means_chinese


def evaluate_names(
    references: list[Path],
    hypotheses: list[Path],
    models: list[str],
    *,
    source: Path | None,
    names: list[str],
    baseline: list[str],
    significance: bool,
    json: bool,
    report: Path | None,
    encoding: str | None,
) -> None:
    files: list[Path | None] = [*hypotheses] if hypotheses or models else [None]
    outputs = [read_answers(path, encoding) for path in files]
    loaded = [*map(load_transliterator, models)]
    directions = {means_chinese(model.target) for model in loaded}
    directions |= {each.is_chinese for each in outputs if any(each.candidates)}
    if len(directions) != 1:
        fault = "are not all in one script" if directions else "are all empty"
        raise UserError(f"The answers {fault}, so the direction of {references[0]} is unclear.")
    test = NameTest(references, source, encoding, to_chinese=directions.pop())
    if loaded and not test.has_sources:
        raise UserError(f"--model needs --source, since {references[0]} holds only answers.")

    candidates = [test.matched(output) for output in outputs]
    for model in loaded:
        found = model.search(list(test.references), DEPTH)
        candidates.append([[text for text, _ in each] for each in found])
    paths = [*(each.path for each in outputs), *models]
    names = renamed(short_names([*map(Path, paths)]), names)
    known = dict(zip([*paths, *names], names * 2, strict=True))
    if len(baseline) > 1 or not known.keys() >= set(baseline):
        raise UserError(f"For names, --baseline takes one of {', '.join(names)}.")

    evaluation = NameEvaluation(
        references[0].name,
        list(test.references.items()),
        [Answers(*each) for each in zip(names, candidates, strict=True)],
        baseline=known[baseline[0]] if baseline else names[0] if significance else None,
    )
    tables = [evaluation.scores_table()]
    if json:
        write_lines(None, [as_json(evaluation.records)])
    else:
        print_tables(tables)
    if report:
        if len(names) > 1:
            tables += [evaluation.agreement_table(), evaluation.examples_table()]
        write_names_report(report, report.resolve().name, tables, {"systems": evaluation.records})
        notice(f"Wrote {report / 'report.html'}")
