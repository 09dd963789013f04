"""Opening the model that a user names. JAX takes a second to import, so it waits until then."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from jaxmt.errors import UserError
from jaxmt.io.options import ReadOptions

if TYPE_CHECKING:
    from jaxmt.config.settings import Mixing, Precision
    from jaxmt.inference.translator import Translator
    from jaxmt.terms.glossary import GlossaryLike
    from jaxmt.terms.memory import MemoryLike
    from jaxmt.translit.transliterator import Transliterator

Location: TypeAlias = str | PathLike[str]


def load(model: Location, *others: Location, **options: Any) -> "Translator | Transliterator":
    """Open a translator or a transliterator, whichever `model` is. See `load_translator`."""
    if transliterator_folder(model) is None:
        return load_translator(model, *others, **options)
    direction = options.pop("direction", None)
    if others or options:
        extra = next(iter(options), "ensemble")
        raise UserError(f"{model} is a transliterator, which takes no {extra}.")
    return load_transliterator(model, direction=direction)


def load_translator(
    model: Location,
    *others: Location,
    weights: Sequence[float] | None = None,
    mixing: "Mixing" = "probabilities",
    precision: "Precision" = "auto",
    glossary: "GlossaryLike | None" = None,
    names: "Transliterator | Location | None" = None,
    replace_unknown: bool | None = None,
    raw: bool | None = None,
    keep: Sequence[str] = (),
    memory: "MemoryLike | None" = None,
    encoding: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    separator: str | None = None,
    direction: str | None = None,
) -> "Translator":
    """Open a model folder, an export or a checkpoint such as `RUN:best`. Several form an ensemble.

    `glossary` is a mapping or a file of terms, and `names` a transliterator or its folder.
    `keep` holds regular expressions for further spans to copy, and `raw` runs the model alone.
    `memory` holds whole lines whose translations are given in place of the model's. `encoding`,
    `columns` and `separator` say how to read its file and the glossary's. `direction`, such as
    "zh-en", chooses a multilingual model's languages, and refuses a model of others.
    """
    for each in filter(transliterator_folder, (model, *others)):
        raise UserError(f"{each} is a transliterator; use `jaxmt transliterate`, or --names.")

    from jaxmt.inference.translator import Translator
    from jaxmt.store.opening import open_model

    return Translator(
        [open_model(spec, direction) for spec in (model, *others)],
        weights=weights,
        mixing=mixing,
        precision=precision,
        glossary=glossary,
        names=load_transliterator(names) if isinstance(names, str | PathLike) else names,
        replace_unknown=replace_unknown,
        raw=raw,
        keep=keep,
        memory=memory,
        read_options=ReadOptions.of(encoding, columns, separator),
    )


def load_transliterator(model: Location, *, direction: str | None = None) -> "Transliterator":
    """Open a transliterator's folder, or that of its run."""
    from jaxmt.text.direction import Languages
    from jaxmt.translit.transliterator import Transliterator

    opened = Transliterator.load(transliterator_folder(model) or model)
    if direction:
        Languages.parse(direction).require_of(model, opened.source, opened.target)
    return opened


def transliterator_folder(model: Location) -> Path | None:
    """The folder of the transliterator that `model` or its run holds, if it holds one."""
    from jaxmt.store.manifest import model_kind

    path = Path(model).expanduser()
    return next((at for at in (path, path / "model") if model_kind(at) == "transliterator"), None)
