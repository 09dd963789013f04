"""`jaxmt export`"""

from pathlib import Path
from typing import Annotated

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.console import notice


def export(
    model: Annotated[
        str, typer.Argument(help="A Transformer: a model folder, hf:NAME or a checkpoint.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to make.")],
    direction: options.Direction = None,
) -> None:
    """Export a Transformer to CTranslate2 in int8. The folder is a model, several times as fast."""
    jaxmt.export(model, output, direction=direction)
    notice(f"Saved {output}.")
