"""`jaxmt transliterate`"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from jaxmt.cli import options
from jaxmt.io.files import iter_chunks
from jaxmt.io.nbest import nbest_rows
from jaxmt.io.writing import check_outputs, read_ahead, write_lines
from jaxmt.loading import load_transliterator
from jaxmt.runtime.memory import collect_rarely

_BLOCK_LINES = 2048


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
    direction: options.Direction = None,
    encoding: options.Encoding = None,
) -> None:
    """Transliterate names, a line out for each line in."""
    sys.setswitchinterval(2e-4)  # the search needs the GIL often, but only for a moment
    collect_rarely()

    from jaxmt.translit.transliterator import report_failures

    check_outputs([output], [source])
    transliterator = load_transliterator(model, direction=direction)
    search = partial(transliterator.search, n=nbest or 1, look_up=look_up)

    def written() -> Iterator[str]:
        """Each block's rows, which are put together while the next blocks are searched."""
        first_line = 1
        with ThreadPoolExecutor(2) as threads:
            for chunk in read_ahead(iter_chunks(source, encoding), source, output):
                blocks = [
                    chunk[at : at + _BLOCK_LINES] for at in range(0, len(chunk), _BLOCK_LINES)
                ]
                for block, found in zip(blocks, threads.map(search, blocks), strict=True):
                    report_failures(block, found, first_line)
                    lists = [result.candidates for result in found]
                    best = (candidates[0].text for candidates in lists)
                    yield "\n".join(nbest_rows(lists, first_line) if nbest else best)
                    first_line += len(block)

    write_lines(output, written())
