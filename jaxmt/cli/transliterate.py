"""`jaxmt transliterate`"""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from jaxmt.cli import options
from jaxmt.nbest import NBest, nbest_rows
from jaxmt.text.files import iter_chunks, refuse_overwriting, write_lines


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

    refuse_overwriting(filter(None, [source]), filter(None, [output]))
    transliterator = Transliterator.load(model)

    def answered() -> Iterator[NBest]:
        first_line = 1
        for chunk in iter_chunks(source, encoding):
            found = transliterator.search(chunk, nbest or 1, look_up=look_up)
            yield from with_blanks(chunk, found, first_line)
            first_line += len(chunk)

    best = (candidates[0].text for candidates in answered())
    write_lines(output, best if nbest is None else nbest_rows(answered()))
