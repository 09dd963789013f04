"""A transliteration config, carried out: the paper's tables, and the best system as a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jaxmt.combine.rescoring import FOLDS
from jaxmt.config.transliteration import Transliteration
from jaxmt.console import notice
from jaxmt.data.name_lists import read_lists
from jaxmt.errors import UserError, nearest
from jaxmt.experiments.run_folder import Finished, RunFolder
from jaxmt.experiments.stages import Stages
from jaxmt.io.name_lists import grouped
from jaxmt.io.owned import updating
from jaxmt.io.writing import write_lines
from jaxmt.metrics.evaluation import SystemOutput, TestSet, evaluate
from jaxmt.reports.folder import write_report
from jaxmt.reports.formats import spreadsheet_text
from jaxmt.text.names import name_key
from jaxmt.text.script import means_chinese
from jaxmt.translit.stages import NameStages, TrainedSystem
from jaxmt.translit.systems import SYSTEMS
from jaxmt.translit.transliterator import listed_answers


def run_transliteration(name: str, config: Transliteration, workdir: str | Path) -> Finished:
    """Do whatever stages `workdir` lacks, and fill its folder `name`."""
    systems = named_systems(config)
    lists, work = read_lists(config.data), Stages(workdir, [name, config])
    stages, folder = NameStages(config.data, lists, work), RunFolder(work, name)
    _list_skipped(stages.skipped, len(lists.train), folder.path)

    sections = train_sections(stages, systems, config)
    members, combinations = sections["Systems"], sections["Combinations"]
    # Networks alone cannot spell a very long name. A tie goes to the earlier, the faster.
    complete = [each for name, each in zip(systems, members, strict=True) if SYSTEMS[name].train]
    best = max([*(complete or members), *combinations], key=lambda each: round(each.dev_acc, 9))
    to_chinese = means_chinese(config.data.target)

    trained_on = listed_answers(lists.train, chinese=to_chinese)
    tests = {name: grouped((a, [b]) for a, b in pairs) for name, pairs in lists.tests.items()}
    test_sets = [
        TestSet.from_names(test, answers, [name_key(each) not in trained_on for each in answers])
        for test, answers in tests.items()
    ]
    outputs = [
        SystemOutput.from_lists(
            each.label,
            {test: stages.answers(each, [*answers]) for test, answers in tests.items()},
            section=section,
            facts={"dev ACC": each.dev_acc},
        )
        for section, trained in sections.items()
        for each in trained
    ]
    if not all(all(each.unseen) for each in test_sets):
        as_used = replace(best.model, listed=trained_on)
        label = f"{best.label}, listed first"
        output = SystemOutput.from_system(label, as_used, test_sets, look_up=True)
        outputs.append(replace(output, facts={}, section="With look-up in the training list"))
    baseline = max(members, key=lambda each: each.dev_acc).label
    evaluation = evaluate(outputs, test_sets, baseline=[baseline], significance=True)

    details = {"model": best.label, "skipped": len(stages.skipped), "settings": asdict(config)}
    model = replace(best.model, listed=listed_answers(lists.listed, chinese=to_chinese))
    with folder.publishing(best.label, model) as path:
        lists.write_split(path / "split")
        write_report(evaluation, path, name, details=details)
    return Finished(evaluation, {}, folder.path, best.label, best.dev_acc)


def named_systems(config: Transliteration) -> list[str]:
    systems = list(dict.fromkeys(each.lower() for each in config.systems))
    for system in systems:
        if system not in SYSTEMS:
            raise UserError(f"There is no system {system!r}; {nearest(system, SYSTEMS)}")
    return systems


def train_sections(
    stages: NameStages, systems: Sequence[str], config: Transliteration
) -> dict[str, list[TrainedSystem]]:
    """Train every system of the table, by its section."""
    members = [stages.system(system, getattr(config, system)) for system in systems]
    sections = {"Systems": members, "Combinations": _combinations(stages, members, config)}
    return sections | _variants(stages, systems, config)


def _combinations(
    stages: NameStages, members: Sequence[TrainedSystem], config: Transliteration
) -> list[TrainedSystem]:
    if len(members) < 2:
        return []
    if stages.dev_parts < FOLDS:
        notice(f"Combining needs {FOLDS} dev names or more, so the best system stands alone.")
        return []
    rescoring = [stages.rescoring(members)] if config.rescoring else []
    return rescoring + [stages.network(members, each) for each in dict.fromkeys(config.networks)]


def _variants(
    stages: NameStages, systems: Sequence[str], config: Transliteration
) -> dict[str, list[TrainedSystem]]:
    """The variants of the paper's table 3. Its orders count whole units, so JSCM's do here."""
    settings: dict[str, Any] = {"jscm": replace(config.jscm, unit_letters=None), "ncm": config.ncm}
    orders = [
        stages.system(name, replace(own, order=order), f"{SYSTEMS[name].label}, order {order}")
        for name, own in settings.items()
        for order in dict.fromkeys(config.compare_orders)
        if name in systems
    ]
    aligners = [
        stages.system("ncm", replace(config.ncm, aligner=aligner), f"NCM, {label} aligner")  # type: ignore[arg-type]
        for aligner, label in {"phonemes": "phoneme", "hmm": "HMM"}.items()
        if config.compare_aligners and "ncm" in systems
    ]
    return {"Orders, with whole units": orders, "Aligners": aligners}


def _list_skipped(skipped: Sequence[Sequence[str]], total: int, folder: Path) -> None:
    rows = ("\t".join(map(spreadsheet_text, pair)) for pair in skipped)
    with updating(folder, "skipped") as draft:
        write_lines(draft / "skipped.tsv", rows)
    if skipped:
        notice(
            f"Skipped {len(skipped):,} of {total:,} training pairs that cannot be aligned, such as "
            f"{skipped[0][0][:30]!r} and {skipped[0][1][:30]!r}; see {folder / 'skipped.tsv'}."
        )
