"""`jaxmt score`"""

from pathlib import Path
from typing import Annotated

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.text.files import read_aligned, write_lines


def score(
    models: options.Models,
    source: Annotated[Path, typer.Option(help="The source text.")],
    target: Annotated[Path, typer.Option(help="Its translations, line for line.")],
    output: options.Output = None,
    batch_size: options.BatchSize = None,
    weights: options.Weights = None,
    mixing: options.Mixing = "probabilities",
    precision: options.Precision = "auto",
    encoding: options.Encoding = None,
) -> None:
    """Print the total natural log-probability of each given translation."""
    sources, targets = read_aligned([source, target], encoding)
    translator = jaxmt.load(*models, weights=weights, mixing=mixing, precision=precision)
    write_lines(output, (f"{one:.6f}" for one in translator.score(sources, targets, batch_size)))
