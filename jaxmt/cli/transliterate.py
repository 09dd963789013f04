"""`jaxmt transliterate`"""

import gc
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from jaxmt.cli import options
from jaxmt.nbest import NBest, nbest_rows
from jaxmt.text.files import iter_lines, write_lines

_CHUNK_LINES = 8192  # this bounds the memory


def transliterate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A transliterator's folder.")],
    source: options.Input = None,
    output: options.Output = None,
    nbest: Annotated[
        int | None, typer.Option(min=1, max=100, help="Print rows of line, rank, score and text.")
    ] = None,
    look_up: Annotated[
        bool, typer.Option(help="Give a name of the training list its listed answers first.")
    ] = True,
    encoding: options.Encoding = None,
) -> None:
    """Transliterate names, a line out for each line in."""
    gc.set_threshold(200_000)  # n-best lists are many small objects, in no cycles

    from jaxmt.translit.transliterator import Transliterator, with_blanks

    transliterator = Transliterator.load(model)
    chunk_lines = 1 if source is None and sys.stdin.isatty() else _CHUNK_LINES

    def answered() -> Iterator[NBest]:
        lines, first_line = iter_lines(source, encoding), 1
        while chunk := list(islice(lines, chunk_lines)):
            found = transliterator.search(chunk, nbest or 1, look_up=look_up)
            yield from with_blanks(chunk, found, first_line)
            first_line += len(chunk)

    best = (candidates[0].text for candidates in answered())
    write_lines(output, best if nbest is None else nbest_rows(answered()))
