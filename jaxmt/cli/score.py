"""`jaxmt score`"""

from pathlib import Path
from typing import Annotated

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.io.options import ReadOptions
from jaxmt.io.writing import check_outputs, write_lines


def score(
    models: options.Models,
    source: Annotated[Path, typer.Option(help="The source text.")],
    target: Annotated[Path, typer.Option(help="Its translations, line for line.")],
    output: options.Output = None,
    batch_size: options.BatchSize = None,
    weights: options.Weights = None,
    mixing: options.Mixing = "probabilities",
    precision: options.Precision = "auto",
    raw: options.Raw = None,
    direction: options.Direction = None,
    encoding: options.Encoding = None,
) -> None:
    """Print the total natural log-probability of each given translation."""
    from jaxmt.io.bitext import open_parallel

    check_outputs([output], [source, target, *models])
    entries = list(open_parallel([source, target], "", "", ReadOptions(encoding)).entries)
    sources, targets = [each.source for each in entries], [each.targets[0] for each in entries]
    translator = jaxmt.load_translator(
        *models, weights=weights, mixing=mixing, precision=precision, raw=raw, direction=direction
    )
    write_lines(output, (f"{one:.6f}" for one in translator.score(sources, targets, batch_size)))
