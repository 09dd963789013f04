"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Input = Annotated[
    Path | None, typer.Option("--input", "-i", help="Read this file, not standard input.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write this file, not standard output.")
]
Encoding = Annotated[
    str | None,
    typer.Option(help="Encoding of the input. By default a file's is detected; a pipe is UTF-8."),
]
