"""A transliteration config, carried out: the paper's tables, and the best system as a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jaxmt.combine.tuning import FOLDS
from jaxmt.config.loading import nearest
from jaxmt.config.transliteration import Transliteration
from jaxmt.console import notice
from jaxmt.data.name_lists import read_lists
from jaxmt.errors import UserError
from jaxmt.experiments.run_folder import Finished, RunFolder
from jaxmt.experiments.stages import Stages
from jaxmt.io.files import write_lines
from jaxmt.io.folders import writing
from jaxmt.io.name_lists import grouped
from jaxmt.metrics.names import DEPTH
from jaxmt.reports.names import Answers, NameEvaluation, print_tables, write_names_report
from jaxmt.reports.tables import Table
from jaxmt.text.names import Pair, name_key
from jaxmt.text.script import means_chinese
from jaxmt.translit.stages import NameStages, TrainedSystem
from jaxmt.translit.systems import SYSTEMS
from jaxmt.translit.transliterator import listed_answers

_SYSTEMS, _COMBINATIONS = "Systems", "Combinations"


def run_transliteration(name: str, config: Transliteration, workdir: str | Path) -> Finished:
    """Do whatever stages `workdir` lacks, fill `workdir / name`, and print the tables."""
    systems = list(dict.fromkeys(each.lower() for each in config.systems))
    for system in systems:
        if system not in SYSTEMS:
            raise UserError(f"There is no system {system!r}; {nearest(system, SYSTEMS)}")
    lists, stages = read_lists(config.data), Stages(workdir)
    bench, folder = NameStages(config.data, lists, stages), RunFolder(stages, name)
    _list_skipped(bench.skipped, len(lists.train), folder.path)

    members = [bench.system(system, getattr(config, system)) for system in systems]
    sections = {_SYSTEMS: members, _COMBINATIONS: _combinations(bench, members, config)}
    # Networks alone cannot spell a very long name. A tie goes to the earlier, the faster.
    complete = [each for name, each in zip(systems, members, strict=True) if SYSTEMS[name].train]
    best = max(
        [*(complete or members), *sections[_COMBINATIONS]], key=lambda each: round(each.dev_acc, 9)
    )
    to_chinese = means_chinese(config.data.target)

    comparisons = _comparisons(bench, systems, config)
    trained_on = listed_answers(lists.train, chinese=to_chinese)
    tables: list[Table] = []
    results = {}
    for test_set, pairs in lists.tests.items():
        judge = _Judge(bench, test_set, pairs, trained_on)
        own_tables, results[test_set] = judge.report(sections, comparisons, best)
        tables += own_tables
    summary = {"model": best.label, "skipped": len(bench.skipped), "settings": asdict(config)}
    first = next(iter(results.values()))
    model = replace(best.model, listed=listed_answers(lists.listed, chinese=to_chinese))
    with folder.publishing(best.label, model) as path:
        write_names_report(path, name, tables, summary | first | {"test_sets": results})
    print_tables(tables)
    return Finished(None, {}, folder.path)  # type: ignore[arg-type]


def _combinations(
    bench: NameStages, members: Sequence[TrainedSystem], config: Transliteration
) -> list[TrainedSystem]:
    if len(members) < 2:
        return []
    if bench.dev_parts < FOLDS:
        notice(f"Combining needs {FOLDS} dev names or more, so the best system stands alone.")
        return []
    rescoring = [bench.rescoring(members)] if config.rescoring else []
    return rescoring + [bench.network(members, each) for each in dict.fromkeys(config.networks)]


def _comparisons(
    bench: NameStages, systems: Sequence[str], config: Transliteration
) -> dict[str, list[TrainedSystem]]:
    """The paper's table 3. Its orders count whole units, so JSCM keeps them whole here."""
    settings: dict[str, Any] = {"jscm": replace(config.jscm, unit_letters=None), "ncm": config.ncm}
    orders = [
        bench.system(name, replace(own, order=order), f"{SYSTEMS[name].label}, order {order}")
        for name, own in settings.items()
        for order in dict.fromkeys(config.compare_orders)
        if name in systems
    ]
    aligners = [
        bench.system("ncm", replace(config.ncm, aligner=aligner), f"NCM, {label} aligner")  # type: ignore[arg-type]
        for aligner, label in {"phonemes": "phoneme", "hmm": "HMM"}.items()
        if config.compare_aligners and "ncm" in systems
    ]
    return {"Orders, with whole units": orders, "Aligners": aligners}


class _Judge:
    """One test set."""

    def __init__(
        self, bench: NameStages, name: str, pairs: Sequence[Pair], listed: dict[str, list[str]]
    ) -> None:
        references = grouped((source, [target]) for source, target in pairs)
        self._bench, self._listed, self._names = bench, listed, list(references)
        unseen = [name_key(each) not in listed for each in references]
        self._blank = NameEvaluation(name, list(references.items()), [], unseen)

    def report(
        self,
        sections: dict[str, list[TrainedSystem]],
        comparisons: dict[str, list[TrainedSystem]],
        best: TrainedSystem,
    ) -> tuple[list[Table], dict[str, Any]]:
        rows, members = self._answers(sections), sections[_SYSTEMS]
        notes = [f"Dev chose {best.label} as the model."]
        if not all(self._blank.unseen):
            found = replace(best.model, listed=self._listed).search(self._names, DEPTH)
            texts = [[text for text, _ in each] for each in found]
            rows.append(Answers(f"{best.label}, listed first", texts, "The model as saved"))
            notes.append("Only the last row looks names up in the training list.")
        baseline = max(members, key=lambda each: each.dev_acc).label
        scores = replace(self._blank, systems=rows, baseline=baseline)
        tables = [scores.scores_table(notes=notes)]
        results = {"names": len(self._names), "systems": scores.records}

        if compared := self._answers(comparisons):
            variants = replace(self._blank, systems=compared)
            tables.append(variants.scores_table("Variants"))
            results["variants"] = variants.records
        if len(members) > 1:
            alone = replace(self._blank, systems=rows[: len(members)])
            tables += [agreement := alone.agreement_table(), alone.examples_table()]
            results["agreement"] = {
                column.heading: [cell.value for cell in column.cells]
                for column in agreement.columns[1:]
            }
        return tables, results

    def _answers(self, sections: dict[str, list[TrainedSystem]]) -> list[Answers]:
        return [
            Answers(each.label, self._bench.answers(each, self._names), section, each.dev_acc)
            for section, contenders in sections.items()
            for each in contenders
        ]


def _list_skipped(skipped: Sequence[Sequence[str]], total: int, folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    # A list that a spreadsheet will open must not begin a cell with a formula's sign.
    rows = (["'" * text.startswith((*"=+-@",)) + text for text in pair] for pair in skipped)
    write_lines(folder / "skipped.tsv", map("\t".join, rows))
    if skipped:
        notice(
            f"Skipped {len(skipped):,} of {total:,} training pairs that cannot be aligned, such as "
            f"{skipped[0][0][:30]!r} and {skipped[0][1][:30]!r}; see {folder / 'skipped.tsv'}."
        )
