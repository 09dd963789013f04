"""Opening any MODEL that a user names, with JAX only where it is needed."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmt.store.exported import KIND, ExportedModel
from jaxmt.store.manifest import model_kind

if TYPE_CHECKING:
    from jaxmt.store.model import Model


def open_model(spec: str | PathLike[str]) -> "Model | ExportedModel":
    """An export, or whatever `load_model` opens."""
    if model_kind(folder := Path(spec).expanduser()) == KIND:
        return ExportedModel.load(folder)

    from jaxmt.runtime.startup import enable_compile_cache
    from jaxmt.store.checkpoints import load_model

    enable_compile_cache()
    return load_model(spec)
