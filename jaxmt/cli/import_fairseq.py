"""`jaxmt import-fairseq`"""

from pathlib import Path
from typing import Annotated

import typer

from jaxmt.cli import options
from jaxmt.console import notice
from jaxmt.io.folders import check_folder


def import_fairseq(
    checkpoint: Annotated[
        Path, typer.Argument(help="An LSTM or Transformer, such as checkpoint_best.pt.")
    ],
    source_dict: Annotated[Path, typer.Option(help="Such as dict.zh.txt.")],
    target_dict: Annotated[Path, typer.Option(help="Such as dict.en.txt.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to make.")],
    encoding: options.Encoding = None,
) -> None:
    """Make a model of a fairseq checkpoint. Needs no torch, and runs nothing from the file."""
    check_folder(output, new=True)

    from jaxmt.store import fairseq

    model = fairseq.import_fairseq(checkpoint, source_dict, target_dict, encoding)
    model.save(output.resolve())
    notice(f"Saved {output}, with {model.parameter_count:,} parameters.")
