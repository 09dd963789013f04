"""The one reader and the one writer of text files."""

import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import chardet

from jaxmt.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs"]
_SAMPLE_BYTES = 200_000
# Two Han characters in a row, in any encoding. Damaged Chinese would pass for cp1252.
_CHINESE_BYTES = re.compile(rb"[\x80-\xff]{4}|(?:[\xa1-\xf9][\x40-\xfe]){4}")
_UNDECODABLE = re.compile("[\udc80-\udcff\0]")


def iter_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """The lines of a plain, gz or xz file, or of standard input, without their endings.

    Only a line feed ends a line. A file's encoding is detected, and a pipe is UTF-8.
    """
    name = "standard input" if path is None else str(path)
    try:
        with _open_bytes(path) as stream:
            if encoding is None:
                encoding = _detect_encoding(stream) if path and path.is_file() else "utf-8"
            # Escaping bad bytes, rather than raising on them, lets the error name their line.
            text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="\n")
            lines = iter(partial(text.readline, MAX_LINE_CHARACTERS + 2), "")
            for number, raw in enumerate(lines, 1):
                line = raw.rstrip("\r\n").removeprefix("\ufeff")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"{name}, line {number}, is over {MAX_LINE_CHARACTERS:,} characters long."
                    )
                if _UNDECODABLE.search(line):
                    raise UserError(
                        f"{name}, line {number}, is not valid {encoding}: "
                        "the text is damaged, or needs another --encoding."
                    )
                yield line
    except (OSError, EOFError, LookupError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"Cannot read {name}: {_cause(error)}.") from error


def read_lines(path: Path | None, encoding: str | None = None) -> list[str]:
    return list(iter_lines(path, encoding))


def read_aligned(paths: Sequence[Path], encoding: str | None = None) -> list[list[str]]:
    """The lines of files that must match line for line."""
    files = [read_lines(path, encoding) for path in paths]
    check_line_counts(dict(zip(paths, map(len, files), strict=True)))
    return files


def check_line_counts(counts: Mapping[Any, int]) -> None:
    """Refuse named texts of unequal lengths, naming one that differs from most."""
    [(usual, _)] = Counter(counts.values()).most_common(1)
    model = next(path for path, count in counts.items() if count == usual)
    for path, count in counts.items():
        if count != usual:
            raise UserError(
                f"{model} has {usual:,} lines but {path} has {count:,}; "
                "they must match line for line."
            )


def write_lines(path: Path | None, lines: Iterable[str]) -> None:
    """Write UTF-8 lines to standard output, or to a file that appears only when complete."""
    if path is None:
        for line in lines:
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()
        return
    # A device or a named pipe must be written through, never replaced.
    in_place = path.exists() and not path.is_file()
    target = path if in_place else path.resolve()
    draft = target if in_place else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with _OPENERS.get(path.suffix, open)(draft, "wt", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {_cause(error)}.") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()


@contextmanager
def _open_bytes(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdin.buffer
    else:
        with _OPENERS.get(path.suffix, open)(path, "rb") as stream:
            yield stream


def _detect_encoding(stream: IO[bytes]) -> str:
    sample = stream.read(_SAMPLE_BYTES)
    stream.seek(0)
    offered = _ENCODINGS if _CHINESE_BYTES.search(sample) else [*_ENCODINGS, "cp1252"]
    guess = chardet.detect(sample, include_encodings=offered, no_match_encoding="utf-8")
    return guess["encoding"] or "utf-8"


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
