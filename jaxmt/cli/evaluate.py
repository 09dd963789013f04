"""`jaxmt evaluate`: scores of files and models, on sentences or on names."""

from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from jaxmt.cli.options import Columns, Direction, Encoding, Separator
from jaxmt.errors import UserError
from jaxmt.io.options import ReadOptions
from jaxmt.loading import load_translator, load_transliterator, transliterator_folder
from jaxmt.text.direction import Languages

if TYPE_CHECKING:
    from jaxmt.metrics.evaluation import SystemOutput, TestSet


def evaluate(
    ref: Annotated[
        list[Path],
        Option(help="References: plain, WMT XML, NIST SGML or a list of names. Repeatable."),
    ],
    hypotheses: Annotated[
        list[Path] | None,
        typer.Argument(help="A file for each system; by default, standard input.", metavar="[HYP]"),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(help="A model folder, or RUN:best, RUN:last, RUN:STEP, RUN:avg5 or RUN:all."),
    ] = None,
    source: Annotated[Path | None, Option(help="The source text, which --model needs.")] = None,
    test_set: Annotated[
        list[str] | None, Option(help="A name for {set} in the paths. Repeat for more sets.")
    ] = None,
    name: Annotated[
        list[str] | None, Option(help="A name for each system in turn, files first.")
    ] = None,
    baseline: Annotated[
        list[str] | None, Option(help="Show gains over this system or group; repeat for a mean.")
    ] = None,
    group: Annotated[
        list[str] | None, Option(help="NAME=PATTERN: the matching systems are seeds of one recipe.")
    ] = None,
    significance: Annotated[
        bool, Option("--significance", help="Add 95% intervals and paired bootstrap tests.")
    ] = False,
    lowercase: Annotated[bool, Option("--lowercase", help="Uncased BLEU.")] = False,
    multi_bleu: Annotated[
        bool, Option("--multi-bleu", help="As multi-bleu.perl -lc, for tokenised text.")
    ] = False,
    tokenize: Annotated[
        str | None, Option(help="13a, zh, intl, char or none. By default, as the references need.")
    ] = None,
    ter: Annotated[bool, Option("--ter", help="Add TER.")] = False,
    metric: Annotated[
        list[str] | None, Option(help="Add the metric that an installed package gives this name.")
    ] = None,
    beam: Annotated[int | None, Option(min=1, help="Beam size for models.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Lines a batch for models.")] = None,
    samples: Annotated[int, Option(min=0, help="Print this many sample translations.")] = 0,
    json: Annotated[bool, Option("--json", help="Print JSON, an object a system.")] = False,
    report: Annotated[
        Path | None, Option(help="Write report.html, results.json and tables to this folder.")
    ] = None,
    compare: Annotated[
        list[str] | None, Option(help="Twice: the systems whose sentences the report compares.")
    ] = None,
    names: Annotated[
        bool, Option("--names", help="Score names, though the references are not a list of pairs.")
    ] = False,
    direction: Direction = None,
    encoding: Encoding = None,
    columns: Columns = None,
    separator: Separator = None,
) -> None:
    """Score translations, names, models or checkpoints against references."""
    from jaxmt.console import notice
    from jaxmt.io.name_lists import is_name_list
    from jaxmt.io.outputs import renamed
    from jaxmt.io.owned import check_report_folder
    from jaxmt.io.writing import write_lines
    from jaxmt.metrics import evaluation
    from jaxmt.reports import records, terminal

    if compare and (len(compare) != 2 or report is None):
        raise UserError("Give --compare twice, once for each system, together with --report.")
    evaluation.metric_labels(metric or ())
    hypotheses, models = hypotheses or [], model or []
    if report:
        inputs = [*ref, source, *hypotheses, *models, None]  # None is standard input
        check_report_folder(report, ["report.html", "results.json"], inputs)
    options = ReadOptions.of(encoding, columns, separator)
    if names or any(map(transliterator_folder, models)) or is_name_list(ref[0], options):
        for_sentences = {
            "--test-set": test_set,
            "--multi-bleu": multi_bleu,
            "--ter": ter,
            "--tokenize": tokenize,
            "--beam": beam,
        }
        if given := [option for option, value in for_sentences.items() if value]:
            raise UserError(f"{given[0]} is for sentences, and {ref[0]} is scored as names.")
        test_sets, systems = _names(ref, source, hypotheses, models, options, direction)
    else:
        from jaxmt.io.testsets import read_systems, read_test_files

        files = read_test_files(ref, source, test_set or [], encoding)
        test_sets = [evaluation.TestSet(each.name, each.references, each.sources) for each in files]
        systems = [
            evaluation.SystemOutput(each.name, each.hypotheses, provenance={"file": each.path})
            for each in (read_systems(hypotheses, files) if hypotheses or not models else [])
        ]
        if models:
            from jaxmt.experiments.assessment import assess_models

            load = partial(load_translator, direction=direction)
            systems += assess_models(models, test_sets, load, beam=beam, batch_size=batch_size)

    labels = renamed([system.name for system in systems], name or [])
    systems = [replace(each, name=label) for each, label in zip(systems, labels, strict=True)]
    systems = _grouped(systems, group or [])
    if significance and not baseline and len(systems) > 1:
        baseline = [systems[0].name]
    scored = evaluation.evaluate(
        systems,
        test_sets,
        baseline=[_system_name(each, systems) for each in baseline or []],
        bleu="multi-bleu" if multi_bleu else "uncased" if lowercase else "cased",
        significance=significance,
        ter=ter,
        tokenize=tokenize,
        metrics=metric or (),
    )
    if json:
        write_lines(None, [records.as_json(records.system_records(scored))])
    else:
        terminal.print_evaluation(scored, samples)
    if report:
        from jaxmt.reports.folder import write_report

        pair = [_system_name(each, systems) for each in compare or []]
        write_report(scored, report, report.resolve().name, compare=pair)
        notice(f"Wrote {report / 'report.html'}")


def _names(
    references: list[Path],
    source: Path | None,
    hypotheses: list[Path],
    specs: list[str],
    options: ReadOptions,
    direction: str | None,
) -> tuple[list["TestSet"], list["SystemOutput"]]:
    """A test set of names, and the files' and models' answers, whose script gives the direction."""
    from jaxmt.io.name_answers import NameTest, read_answers
    from jaxmt.io.outputs import short_names
    from jaxmt.metrics.evaluation import SystemOutput, TestSet
    from jaxmt.text.script import means_chinese

    paths: list[Path | None] = [*hypotheses] if hypotheses or specs else [None]
    files = [read_answers(path, options) for path in paths]
    models = [load_transliterator(spec, direction=direction) for spec in specs]
    directions = {means_chinese(model.target) for model in models}
    directions |= {file.is_chinese for file in files if any(file.candidates)}
    if direction:
        directions = {means_chinese(Languages.parse(direction).target)}
    if len(directions) != 1:
        fault = "are not all in one script" if directions else "are all empty"
        raise UserError(f"The answers {fault}, so the direction of {references[0]} is unclear.")
    test = NameTest(references, source, options, to_chinese=directions.pop())
    unseen = [not any(model.is_listed(each) for model in models) for each in test.references]
    test_set = TestSet.from_names(references[0].name, test.references, unseen)
    test_set = test_set if test.has_sources else replace(test_set, sources=None)

    names = iter(short_names([*(Path(file.path) for file in files), *map(Path, specs)]))
    systems = [
        SystemOutput.from_lists(
            next(names), {test_set.name: test.matched(file)}, provenance={"file": file.path}
        )
        for file in files
    ]
    for spec, model in zip(specs, models, strict=True):
        output = SystemOutput.from_system(next(names), model, [test_set])
        systems.append(replace(output, provenance={"model": spec}))
    return [test_set], systems


def _grouped(systems: list["SystemOutput"], groups: list[str]) -> list["SystemOutput"]:
    for group in groups:
        name, _, pattern = group.partition("=")
        if not any(fnmatchcase(system.name, pattern) for system in systems):
            names = ", ".join(system.name for system in systems)
            raise UserError(f"--group {group} must be NAME=PATTERN and match some of {names}.")
        systems = [
            replace(system, group=name) if fnmatchcase(system.name, pattern) else system
            for system in systems
        ]
    return systems


def _system_name(given: str, systems: list["SystemOutput"]) -> str:
    """The name of the system that `given` refers to, by its name or its path."""
    if any(given in (system.name, system.group) for system in systems):
        return given
    for system in systems:
        path = Path(system.provenance.get("file") or system.provenance.get("model") or "")
        if path == Path(given) or path.name == given:
            return system.name
    return given
