"""Train, fuse and combine Chinese-English translators.

Each function does what the command of its name does, and imports its work only when called.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxmt.errors import UserError
from jaxmt.loading import Location, load, load_translator, load_transliterator

if TYPE_CHECKING:
    from fastapi import FastAPI

    from jaxmt.data.audit import SetAudit
    from jaxmt.experiments.freeing import Freed
    from jaxmt.inference.translator import Translator
    from jaxmt.metrics.evaluation import Evaluation
    from jaxmt.translit.transliterator import Transliterator

__all__ = [
    "UserError",
    "check",
    "clean",
    "combine_outputs",
    "create_app",
    "evaluate",
    "export",
    "import_fairseq",
    "load",
    "load_translator",
    "load_transliterator",
    "read_lines",
    "run",
    "translate_document",
]

Lines = Sequence[str]


def run(
    config: Location,
    *,
    data: Location | Sequence[Location] | None = None,
    workdir: Location = "runs",
    settings: Mapping[str, object] | None = None,
    name: str | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    direction: str | None = None,
) -> str:
    """Carry out `CONFIG[:PRESET]`, or resume it, and give the run's folder for `load`.

    `settings` are those of `--set`, such as `{"train.epochs": 3}`. Of several corpora, the first
    gives dev and test. A `sweep` lists values for some settings, and gives the best run on dev.
    """
    from jaxmt.config.loading import as_assignments
    from jaxmt.experiments.sweeping import Swept
    from jaxmt.running import Job
    from jaxmt.text.direction import Languages

    first, *extra = [data] if isinstance(data, str | PathLike) else data or [""]
    given: dict[str, object] = {
        key: value for key, value in [("data.corpus", first), ("data.extra", extra)] if value
    }
    if direction:
        given["data.source"], given["data.target"] = Languages.parse(direction)
    assignments = as_assignments(given | dict(settings or {}))
    done = Job.of(str(config), assignments, name, sweep).run(str(workdir))
    if isinstance(done, Swept):
        done.raise_failures()
    return str(done.folder)


def clean(workdir: Location, *, unfinished: bool = False, dry_run: bool = False) -> "Freed":
    """Free the stages that no run uses, and with `unfinished` those of interrupted runs too."""
    from jaxmt.experiments.freeing import free_stages

    return free_stages(str(workdir), unfinished=unfinished, dry_run=dry_run)


def check(
    corpus: Location,
    *,
    source: str = "zh",
    target: str = "en",
    encoding: str | None = None,
    columns: str | None = None,
    separator: str | None = None,
    clean: Location | None = None,
    direction: str | None = None,
) -> dict[str, "SetAudit"]:
    """Audit each set of a corpus. `clean` is a new folder for the corpus without its faults.

    `direction`, such as "en-zh", gives `source` and `target` at once.
    """
    from jaxmt.config.loading import checked
    from jaxmt.config.settings import DataConfig
    from jaxmt.data.audit import audit
    from jaxmt.data.corpus import Corpus
    from jaxmt.text.direction import Languages

    if direction:
        source, target = Languages.parse(direction)
    fields = {"corpus": str(corpus), "source": source, "target": target}
    told = {"encoding": encoding, "columns": columns, "separator": separator}
    found = Corpus.find(checked(DataConfig, fields | told))
    if clean:
        from jaxmt.data.cleaning import write_cleaned

        write_cleaned(found, Path(clean).expanduser())
    return audit(found)


def evaluate(
    systems: Mapping[str, Lines], references: Sequence[Lines], **options: Any
) -> "Evaluation":
    """Score named outputs against a list of lines for each reference.

    The options are `baseline`, `bleu`, `significance`, `ter` and `tokenize`.
    """
    from jaxmt.metrics import evaluation

    if not isinstance(systems, Mapping):
        raise UserError('Name each system\'s lines, as in {"mine": lines}.')
    outputs = [evaluation.SystemOutput(name, {"test": lines}) for name, lines in systems.items()]
    return evaluation.evaluate(outputs, [evaluation.TestSet("test", references)], **options)


def combine_outputs(
    systems: Mapping[str, Lines],
    dev: Mapping[str, Lines] | None = None,
    dev_references: Sequence[Lines] = (),
    **options: Any,
) -> list[str]:
    """One output from several systems', weighted by their `dev` outputs or else their agreement.

    The options are `method`, `aligner` and `unit`, and with `dev` also `metric`.
    """
    from jaxmt.combine.combiner import Combiner
    from jaxmt.combine.pool import one_best
    from jaxmt.combine.tuning import tune

    outputs, tuning = (
        {name: one_best(each[name]) for name in each} for each in (systems, dev or {})
    )
    if dev is None and not dev_references:
        return Combiner.unsupervised(outputs, **options).combine(outputs)
    return tune(tuning, dev_references, **options).combiner.combine(outputs)


def export(model: Location, output: Location, *, direction: str | None = None) -> None:
    """Save a Transformer as the new folder `output`, which CTranslate2 runs in int8."""
    from jaxmt.io.folders import check_folder

    check_folder(folder := Path(output).expanduser(), new=True)

    from jaxmt.store.export import export_model
    from jaxmt.store.exported import ExportedModel
    from jaxmt.store.opening import open_model

    if isinstance(opened := open_model(model, direction), ExportedModel):
        raise UserError(f"{model} is an export already.")
    export_model(opened, folder.resolve(), str(model))


def import_fairseq(
    checkpoint: Location, source_dict: Location, target_dict: Location, output: Location
) -> "Translator":
    """Save a fairseq checkpoint as the new model folder `output`, and open it."""
    from jaxmt.io.folders import check_folder
    from jaxmt.store import fairseq

    check_folder(Path(output), new=True)
    model = fairseq.import_fairseq(Path(checkpoint), Path(source_dict), Path(target_dict))
    model.save(Path(output).resolve())
    return load_translator(output)


def translate_document(
    model: "Translator",
    source: Location,
    output: Location | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> str:
    """Translate a PO, XLIFF, SRT, WebVTT, Markdown or HTML file, and save it to any `output`.

    The format follows the suffix unless it is given. The options are those of `model.search`.
    """
    from jaxmt.io.documents.formats import document_format
    from jaxmt.io.documents.translating import translate_file
    from jaxmt.io.writing import check_outputs, write_text

    path, targets = Path(source).expanduser(), [Path(output).expanduser()] if output else []
    if not (format := document_format(path, format, encoding)):
        raise UserError(f"{path} is no document; name its format, or use `model.translate`.")
    check_outputs(targets, [path])
    text = translate_file(model, path, format, encoding, **options)
    for target in targets:
        write_text(target, text)
    return text


def create_app(model: "Translator | Transliterator | Location", **settings: Any) -> "FastAPI":
    """The ASGI application of `jaxmt serve`. `settings`, such as `beam`, are a translator's."""
    from jaxmt.serve.app import build_app

    return build_app(load(model) if isinstance(model, str | PathLike) else model, settings)


def read_lines(path: Location, encoding: str | None = None) -> list[str]:
    """A file's lines as the commands read them, whatever its encoding or compression."""
    from jaxmt.io import files

    return files.read_lines(Path(path).expanduser(), encoding)
