"""`jaxmt check`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.io.writing import write_lines


def check(
    path: Annotated[str, typer.Argument(help="A corpus, as `jaxmt run --data` takes it.")],
    source: Annotated[str, typer.Option(help="The source language; see --direction.")] = "zh",
    target: Annotated[str, typer.Option(help="The target language.")] = "en",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with every line's number.")
    ] = False,
    clean: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the corpus here, without its faulty pairs."),
    ] = None,
    direction: options.Direction = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    separator: options.Separator = None,
) -> None:
    """Audit a corpus: its sizes, its doubtful pairs, and test lines found in training."""
    audits = jaxmt.check(
        path,
        source=source,
        target=target,
        encoding=encoding,
        columns=columns,
        separator=separator,
        clean=clean,
        direction=direction,
    )
    if as_json:
        records = {name: asdict(each) for name, each in audits.items()}
        write_lines(None, [json.dumps(records, ensure_ascii=False)])
    else:
        write_lines(None, ["\n\n".join("\n".join(each.report()) for each in audits.values())])
