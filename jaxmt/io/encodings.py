"""From a stream's bytes to text, in whichever of the usual encodings chardet finds."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import chardet

from jaxmt.errors import UserError

_BLOCK_BYTES = 1 << 18
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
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


def decoded(
    stream: Any, name: str, encoding: str | None, *, is_file: bool
) -> Iterator[tuple[str, str]]:
    """Pieces of text, with the encoding. Bad bytes are escaped, so that their line can be named."""
    guessing = is_file and encoding is None
    decoder = None if guessing else _decoder(encoding := encoding or "utf-8")
    while block := (stream.read if is_file else stream.read1)(_BLOCK_BYTES):
        # ASCII says nothing of the encoding, so detection waits for the first other byte.
        if decoder is None and block.isascii() and b"\0" not in block:
            yield block.decode(), "ascii"
            continue
        if decoder is None:
            if block.startswith(_ARCHIVES):
                raise UserError(f"{name} is a workbook or an archive; save it as CSV or text.")
            block += stream.readline(_BLOCK_BYTES)
            guess = chardet.detect(
                block,
                max_bytes=len(block),
                include_encodings=_possible_encodings(block),
                no_match_encoding="utf-8",
            )
            decoder = _decoder(encoding := guess["encoding"] or "utf-8")
        elif guessing and _is_cp1252(encoding) and "cp1252" not in _possible_encodings(block):
            raise UserError(f"{name} seems to mix encodings; mend it, or give --encoding.")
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
