"""The one reader and the one writer of text files."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import chardet

from jaxmt.errors import UserError, cause_of

MAX_LINE_CHARACTERS = 1_000_000

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_BLOCK_BYTES = 1 << 18
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_CHINESE_BYTES = re.compile(
    rb"[\x80-\xff]{4}|(?:[\xa1-\xf9][\x40-\xfe]){4}"  # Han characters in a row, in any encoding
    rb"|(?<![A-z\x80-\xff])[\xb0-\xf7][\xa1-\xfe](?![A-z])"  # one of GB2312's on its own
)
# The quotation marks, dashes and accents of English text; UTF-8's also with a byte damaged.
_GB_BYTES = re.compile(rb"\xa1[\xaa\xad-\xb1]|\xa3\xac|\xa8[\xa1-\xba]")
_UTF8_BYTES = re.compile(
    rb"\xe2\x80|(?:\xe2.?|\x80)[\x93\x94\x98\x99\x9c\x9d]|[a-z]\xc3|\xc3[\x80-\xbf][a-z]"
)
_UNDECODABLE = re.compile("[\udc80-\udcff\0]")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def iter_text(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """A plain or compressed file, or standard input, in pieces. A pipe's come as they arrive.

    A file's encoding is detected, and a pipe is UTF-8.
    """
    name, line = file_name(path), 1
    try:
        for text, read_as in _decoded(path, encoding):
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


def iter_aligned(paths: Sequence[Path], encoding: str | None = None) -> Iterator[tuple[str, ...]]:
    """A line of each file at a time. Blank lines past another file's end shift nothing, and go."""
    rows = zip_longest(*(iter_lines(path, encoding) for path in paths))
    for done, row in enumerate(rows):
        if None in row:
            counts, filled = [done] * len(paths), False
            for rest in chain([row], rows):
                counts = [n + (line is not None) for n, line in zip(counts, rest, strict=True)]
                filled = filled or any(line and line.strip() for line in rest)
            if filled:
                check_line_counts(dict(zip(paths, counts, strict=True)))
            return
        yield row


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
        with _opener(path)(draft, "wt", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {cause_of(error)}.") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()


def refuse_overwriting(read: Iterable[Path], written: Iterable[Path]) -> None:
    taken = {path.resolve() for path in read if path.is_file()}
    for path in written:
        if path.resolve() in taken:
            raise UserError(f"This run already uses {path}, so it cannot be overwritten.")
        taken.add(path.resolve())


def file_name(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def plain_suffix(path: Path) -> str:
    """The suffix in lower case, apart from any that marks compression."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def _decoded(path: Path | None, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Pieces of text, with the encoding. Bad bytes are escaped, so that their line can be named."""
    is_file = path is not None and path.is_file()
    guessing = is_file and encoding is None
    decoder = None if guessing else _decoder(encoding := encoding or "utf-8")
    with _opener(path)(path, "rb") if path else nullcontext(sys.stdin.buffer) as stream:
        while block := stream.read(_BLOCK_BYTES) if is_file else stream.read1(_BLOCK_BYTES):  # type: ignore[union-attr]
            # ASCII says nothing of the encoding, so detection waits for the first other byte.
            if decoder is None and block.isascii() and b"\0" not in block:
                yield block.decode(), "ascii"
                continue
            if decoder is None:
                if block.startswith(_ARCHIVES):
                    raise UserError(f"{path} is a workbook or an archive; save it as CSV or text.")
                block += stream.readline(_BLOCK_BYTES)
                guess = chardet.detect(
                    block,
                    max_bytes=len(block),
                    include_encodings=_possible_encodings(block),
                    no_match_encoding="utf-8",
                )
                decoder = _decoder(encoding := guess["encoding"] or "utf-8")
            elif guessing and _is_cp1252(encoding) and "cp1252" not in _possible_encodings(block):
                raise UserError(f"{path} seems to mix encodings; mend it, or give --encoding.")
            yield decoder.decode(block), str(encoding)
    if decoder:
        yield decoder.decode(b"", final=True), str(encoding)


def _possible_encodings(block: bytes) -> list[str]:
    """Any bytes at all pass for cp1252, so it is not offered for what may be damaged UTF-8."""
    chinese = [*_UNICODE, "gb18030", "big5hkscs"]
    if _CHINESE_BYTES.search(_GB_BYTES.sub(b" ", block)):
        return chinese
    if _UTF8_BYTES.search(block):
        return _UNICODE
    return [*_UNICODE, "gb18030"] if _GB_BYTES.search(block) else [*chinese, "cp1252"]


def _is_cp1252(encoding: str | None) -> bool:
    return codecs.lookup(str(encoding)).name == "cp1252"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    b"x".decode(encoding, "ignore")  # refuses codecs that are not for text, such as hex
    return codecs.getincrementaldecoder(encoding)("surrogateescape")


def _opener(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)


def _bare(line: str) -> str:
    return line.rstrip("\r").removeprefix("\ufeff")
