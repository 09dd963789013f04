"""Train, fuse and combine Chinese-English translators."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from jaxmt.errors import UserError

if TYPE_CHECKING:
    from jaxmt.inference.translator import Translator

__all__ = ["UserError", "load"]


def load(model: str | PathLike[str], *others: str | PathLike[str], **options: Any) -> "Translator":
    """Open a model folder or a checkpoint such as `RUN:best`. Several form an ensemble.

    The options are `Translator`'s: `weights`, `mixing` and `precision`.
    """
    # JAX takes a second to import, and the commands that work on files do without it.
    from jaxmt.inference.checkpoints import load_model
    from jaxmt.inference.translator import Translator
    from jaxmt.runtime.startup import enable_compile_cache

    enable_compile_cache()
    return Translator([load_model(spec) for spec in (model, *others)], **options)
