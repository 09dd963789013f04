"""The one reader and the one writer of text files."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError, cause_of
from jaxmt.io.encodings import decoded

MAX_LINE_CHARACTERS = 1_000_000

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_UNDECODABLE = re.compile("[\udc80-\udcff\0]")


def iter_text(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """A plain or compressed file, or standard input, in pieces. A pipe's come as they arrive.

    A file's encoding is detected, and a pipe is UTF-8.
    """
    name, line = file_name(path), 1
    try:
        with opener(path)(path, "rb") if path else nullcontext(sys.stdin.buffer) as stream:
            is_file = path is not None and path.is_file()
            for text, read_as in decoded(stream, name, encoding, is_file=is_file):
                if damage := _UNDECODABLE.search(text):
                    line += text.count("\n", 0, damage.start())
                    raise UserError(
                        f"{name}, line {line}, is not valid {read_as}: "
                        "the text is damaged, or needs another --encoding."
                    )
                line += text.count("\n")
                yield text
    except (OSError, EOFError, LookupError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"Cannot read {name}: {cause_of(error)}.") from error


def iter_chunks(path: Path | None, encoding: str | None = None) -> Iterator[list[str]]:
    """Lines without their endings, some thousands at a time, or as many as a pipe has ready.

    Only a line feed ends a line.
    """
    unfinished, done = "", 0
    for text in iter_text(path, encoding):
        *lines, unfinished = pieces = (unfinished + text).split("\n")
        if max(map(len, pieces)) > MAX_LINE_CHARACTERS:
            number = done + 1 + pieces.index(max(pieces, key=len))
            raise UserError(
                f"{file_name(path)}, line {number}, "
                f"is over {MAX_LINE_CHARACTERS:,} characters long."
            )
        done += len(lines)
        if lines:
            yield list(map(_bare, lines))
    if unfinished.removeprefix("\ufeff"):
        yield [_bare(unfinished)]


def iter_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    return chain.from_iterable(iter_chunks(path, encoding))


def read_lines(path: Path | None, encoding: str | None = None) -> list[str]:
    return list(iter_lines(path, encoding))


def write_lines(path: Path | None, lines: Iterable[str]) -> None:
    from jaxmt.io import writing

    writing.write_lines(path, lines)


def refuse_overwriting(read: Iterable[Path], written: Iterable[Path]) -> None:
    taken = {path.resolve() for path in read if path.is_file()}
    for path in written:
        if path.resolve() in taken:
            raise UserError(f"This run already uses {path}, so it cannot be overwritten.")
        taken.add(path.resolve())


def file_name(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def plain_name(path: Path) -> str:
    """The name, apart from any suffix that marks compression."""
    return path.stem if path.suffix.lower() in _OPENERS else path.name


def plain_suffix(path: Path) -> str:
    return Path(plain_name(path)).suffix.lower()


def opener(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)


def _bare(line: str) -> str:
    return line.rstrip("\r").removeprefix("\ufeff")
