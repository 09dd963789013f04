"""The one reader of text files."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError, cause_of
from jaxmt.io.encodings import decoded

MAX_LINE_CHARACTERS = 1_000_000

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def iter_text(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """A plain or compressed file, or standard input, in pieces. A pipe's come as they arrive."""
    with _opened(path) as stream:
        is_file = path is not None and path.is_file()
        yield from decoded(stream, file_name(path), encoding, is_file=is_file)


def read_bytes(path: Path) -> bytes:
    with _opened(path) as stream:
        return stream.read()


def iter_chunks(
    path: Path | None, encoding: str | None = None, *, cr_ends_lines: bool = False
) -> Iterator[list[str]]:
    """Lines without their endings, some thousands at a time, or as many as a pipe has ready.

    Only a line feed ends a line, since a stray carriage return would put parallel files out of
    step. In a table that cannot happen, so there `cr_ends_lines` admits old Macs' line ends.
    """
    unfinished, done, ending = "", 0, "\n"
    for text in iter_text(path, encoding):
        if cr_ends_lines and not done and text.count("\r") > 2 * text.count("\n"):
            ending = "\r"
        *lines, unfinished = pieces = (unfinished + text).split(ending)
        if max(map(len, pieces)) > MAX_LINE_CHARACTERS:
            longest = max(pieces, key=len)
            _refuse_cr_endings(longest, path)
            raise UserError(
                f"{file_name(path)}, line {done + 1 + pieces.index(longest)}, "
                f"is over {MAX_LINE_CHARACTERS:,} characters long."
            )
        if not (done or unfinished) and len(lines) == 1 and _bare(lines[0]).count("\r") > 2:
            _refuse_cr_endings(lines[0], path)  # to which an editor has added a line feed
        done += len(lines)
        if lines:
            yield list(map(_bare, lines))
    if not done:
        _refuse_cr_endings(unfinished, path)
    if unfinished.removeprefix("\ufeff"):
        yield [_bare(unfinished)]


def iter_lines(
    path: Path | None, encoding: str | None = None, *, cr_ends_lines: bool = False
) -> Iterator[str]:
    return chain.from_iterable(iter_chunks(path, encoding, cr_ends_lines=cr_ends_lines))


def read_lines(path: Path | None, encoding: str | None = None) -> list[str]:
    return list(iter_lines(path, encoding))


def file_name(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def plain_name(path: Path) -> str:
    """The name, apart from any suffix that marks compression."""
    return path.stem if path.suffix.lower() in _OPENERS else path.name


def plain_suffix(path: Path) -> str:
    return Path(plain_name(path)).suffix.lower()


@contextmanager
def _opened(path: Path | None) -> Iterator[Any]:
    """A file's or standard input's bytes, decompressed. A failure becomes one sentence."""
    try:
        with opener(path)(path, "rb") if path else nullcontext(sys.stdin.buffer) as stream:
            yield stream
    except (OSError, EOFError, LookupError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"Cannot read {file_name(path)}: {cause_of(error)}.") from error


def _refuse_cr_endings(text: str, path: Path | None) -> None:
    if text.count("\r") > 1:
        raise UserError(
            f"The lines of {file_name(path)} end in a carriage return (CR) alone, as on old Macs; "
            "save it with Unix or Windows line ends."
        )


def opener(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)


def _bare(line: str) -> str:
    return line.rstrip("\r").removeprefix("\ufeff")
