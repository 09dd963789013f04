"""From a stream's bytes to text: the encoding that is given or detected, decoded strictly."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import chardet

from jaxmt.errors import UserError

_BLOCK_BYTES = 1 << 18
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_VERY_SURE, _SURE, _CLUELESS = 0.3, 0.05, 0.005  # chardet's confidence
_LOOK_ALIKES = ["cp949", "euc_jis_2004"]  # Korean and Japanese, which would pass for GBK
_MOSTLY = 0.5
_ESCAPE = "surrogateescape"  # bad bytes are kept, so that their line can be named
_UNDECODABLE = re.compile("[\udc80-\udcff\0]")
_BROKEN_QUOTE = re.compile(rb"\xe2.?[\x80\x98\x99\x9c\x9d]|\x80[\x98\x99\x9c\x9d]")  # of UTF-8
_WORD_OF_ANOTHER_ALPHABET = re.compile("[\u0100-\u07ff]{2}|^[\u0100-\u07ff]\r?$", re.MULTILINE)


def decoded(stream: Any, name: str, given: str | None, *, is_file: bool) -> Iterator[str]:
    """A stream's text, in pieces. Unless an encoding is given, a pipe is UTF-8."""
    encoding, settled, line = given or "utf-8", False, 1
    decoder = _decoder(encoding)
    while True:
        block = (stream.read if is_file else stream.read1)(_BLOCK_BYTES)
        # ASCII says nothing of the encoding, so the choice waits for the first other byte.
        if not settled and (not block.isascii() or b"\0" in block):
            if is_file and not given:
                block += stream.readline(_BLOCK_BYTES)
                encoding = _detect(block, name)
            elif _is_plainly_utf8(block):  # so that one command may read files of both kinds
                encoding = "utf-8"
            decoder, settled = _decoder(encoding), True
        elif encoding == "cp1252" and not given and _share_damaged(block, "utf-8") < _MOSTLY:
            raise UserError(f"{name} seems to mix encodings; mend it, or give --encoding.")
        text = decoder.decode(block) if block else decoder.getstate()[0].decode(encoding, _ESCAPE)
        if codecs.lookup(encoding).name.startswith("gb"):
            text = text.replace("\udc80", "€")  # which Windows's GBK has and Python's lacks
        if damage := _UNDECODABLE.search(text):
            line += text.count("\n", 0, damage.start())
            fault = "holds a NUL character" if damage[0] == "\0" else f"is not valid {encoding}"
            raise UserError(
                f"{name}, line {line}, {fault}: the text is damaged, or needs another --encoding."
            )
        line += text.count("\n")
        if text:
            yield text
        if not block:
            return


def _detect(block: bytes, name: str) -> str:
    """chardet's choice, where it has enough to go on."""
    # Any bytes pass for cp1252, so it is not offered for those that mostly fit a stricter encoding.
    damage = {each: _share_damaged(block, each) for each in ("utf-8", "gb2312")}
    western = ["cp1252"] if min(damage.values()) > _MOSTLY else []
    # English words would drown the Chinese ones, if there are any. The first may mark a format.
    first, *rest = block.split()
    dense = [word for word in rest if len(word) - len(word.decode("ascii", "ignore")) > 2]
    guess = chardet.detect(
        b" ".join([first, *dense]) if dense and b"\0" not in block else block,
        max_bytes=len(block),
        include_encodings=[*_UNICODE, "gb18030", "cp950", *western, *_LOOK_ALIKES],
        no_match_encoding=None,
        compat_names=False,
    )
    encoding, confidence = guess["encoding"], guess["confidence"]
    if encoding is None and confidence and guess["mime_type"] != "application/octet-stream":
        raise UserError(f"{name} is not text, but {guess['mime_type']}.")
    if encoding in _LOOK_ALIKES:
        if confidence >= _VERY_SURE:
            raise UserError(f"{name} seems to be in {encoding}; if so, give --encoding {encoding}.")
        encoding = None
    if encoding == "cp1252" and _BROKEN_QUOTE.search(block):
        return "utf-8"
    if encoding == "utf-8":
        _refuse_if_also_gbk(block, name)
    if encoding in _UNICODE and confidence >= _SURE:
        return encoding
    # English that Chinese Windows saved has only quotation marks and accents to judge by.
    readings = {each: block.decode(each, "replace") for each in ("gb18030", "cp950")}
    if b"\0" not in block and (
        latin := [e for e, text in readings.items() if max(text) < "\u3000"]
    ):
        return max(latin, key=lambda each: len(readings[each].encode("cp1252", "ignore")))
    if encoding and encoding != "cp1252" and confidence >= _SURE:
        is_windows_big5 = encoding == "big5hkscs" and not _share_damaged(block, "cp950")
        return "cp950" if is_windows_big5 else encoding
    # One bad byte, or Big5's €, makes chardet rule out the right encoding. The one that most bytes
    # fit is then likelier, and decoding it finds the damaged line.
    if encoding in (None, "big5hkscs") or (
        encoding == "gb18030" and _share_damaged(block, "big5hkscs")
    ):
        damage["cp950"] = _share_damaged(block, "cp950")
    best = min(damage, key=damage.__getitem__)
    if damage[best] <= _MOSTLY:
        return "gb18030" if best == "gb2312" else best
    if encoding and confidence >= _CLUELESS:
        return encoding
    raise UserError(
        f"{name} is damaged, or not in UTF-8, GB18030, Big5 or cp1252; give its --encoding, "
        "such as utf-16-le for UTF-16 with no byte-order mark."
    )


def _refuse_if_also_gbk(block: bytes, name: str) -> None:
    """谢谢 in GBK is лл in UTF-8."""
    if _share_damaged(block, "gb2312") or _is_plainly_utf8(block):
        return
    if word := _WORD_OF_ANOTHER_ALPHABET.search(block.decode(errors="ignore")):
        raise UserError(
            f"{name} is too short to tell {word[0].encode().decode('gbk', 'replace')!r} in GBK "
            f"from {word[0]!r} in UTF-8; give --encoding gbk or --encoding utf-8."
        )


def _share_damaged(block: bytes, encoding: str) -> float:
    """The share of the characters beyond ASCII that cannot be decoded; 1 if there is none."""
    text = block.decode(encoding, "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\ufffd") / beyond_ascii if beyond_ascii else 1


def _is_plainly_utf8(block: bytes) -> bool:
    """Whether it is valid, with a character of three bytes, which other text never is by chance."""
    text = _decoder("utf-8").decode(block)
    return not _UNDECODABLE.search(text) and max(text, default="") >= "\u0800"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    b"x".decode(encoding, "ignore")  # refuses codecs that are not for text, such as hex
    return codecs.getincrementaldecoder(encoding)(_ESCAPE)
