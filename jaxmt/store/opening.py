"""Opening any MODEL that a user names, with JAX only where it is needed."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmt.store.exported import ExportedModel
from jaxmt.store.manifest import is_export
from jaxmt.text.direction import Languages

if TYPE_CHECKING:
    from jaxmt.store.model import Model


def open_model(spec: str | PathLike[str], direction: str | None = None) -> "Model | ExportedModel":
    """An export, or whatever `load_model` opens. It must translate in any `direction` given."""
    languages = Languages.parse(direction) if direction else None
    model = _open(spec, languages)
    if languages:
        languages.require_of(spec, model.sources[0].language, model.target.language)
    return model


def _open(spec: str | PathLike[str], languages: Languages | None) -> "Model | ExportedModel":
    if is_export(spec):
        return ExportedModel.load(Path(spec).expanduser())

    from jaxmt.runtime.startup import enable_compile_cache
    from jaxmt.store.checkpoints import load_model
    from jaxmt.store.huggingface.loading import is_pretrained, load_pretrained

    enable_compile_cache()
    return load_pretrained(spec, languages) if is_pretrained(spec) else load_model(spec)
