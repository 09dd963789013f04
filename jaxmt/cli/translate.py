"""`jaxmt translate`"""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer

import jaxmt
from jaxmt.cli import options
from jaxmt.nbest import NBest, nbest_rows
from jaxmt.text.files import iter_lines, write_lines

_CHUNK_LINES = 8192  # sorted by length and translated together; this bounds the memory


def translate(
    models: options.Models,
    source: options.Input = None,
    output: options.Output = None,
    beam: Annotated[int | None, typer.Option(help="By default, the model's own.")] = None,
    nbest: Annotated[
        int | None, typer.Option(help="Print rows of line, rank, score and text.")
    ] = None,
    batch_size: options.BatchSize = None,
    max_len_a: Annotated[
        float | None, typer.Option(help="An output has at most A * source tokens + B tokens.")
    ] = None,
    max_len_b: Annotated[int | None, typer.Option(help="See --max-len-a.")] = None,
    length_penalty: Annotated[
        float | None, typer.Option(help="A score is log-probability / length ** this.")
    ] = None,
    weights: options.Weights = None,
    mixing: options.Mixing = "probabilities",
    precision: options.Precision = "auto",
    encoding: options.Encoding = None,
) -> None:
    """Translate text, a line out for each line in."""
    from jaxmt.runtime.startup import keep_freed_memory

    keep_freed_memory()

    from jaxmt.inference.translator import report_faults

    translator = jaxmt.load(*models, weights=weights, mixing=mixing, precision=precision)
    chunk_lines = 1 if source is None and sys.stdin.isatty() else _CHUNK_LINES

    def translated() -> Iterator[NBest]:
        lines, first_line = iter_lines(source, encoding), 1
        while chunk := list(islice(lines, chunk_lines)):
            translations = translator.search(
                chunk,
                1 if nbest is None else nbest,
                batch_size=batch_size,
                beam=beam,
                max_len_a=max_len_a,
                max_len_b=max_len_b,
                length_penalty=length_penalty,
            )
            report_faults(translations, first_line)
            first_line += len(chunk)
            yield from (translation.candidates for translation in translations)

    best = (candidates[0].text for candidates in translated())
    write_lines(output, best if nbest is None else nbest_rows(translated()))
