"""A name as people write it: its parts, their plain forms, and how each script joins them."""

import re
import unicodedata
from typing import NamedTuple

from jaxmt.text.normalize import simplify
from jaxmt.text.script import HAN, has_han

MAX_SYMBOLS = 64
"""Letters or characters in one part of a name."""

MAX_PARTS = 16

_PLAIN_HAN = re.compile(f"[{HAN}]+").fullmatch
_SPACED_OUT = re.compile(r"\S(?: \S)+").fullmatch
_GAP = re.compile(r"([\s·•・‧∙⋅._,‐-―−-]+)")
_HYPHEN = re.compile("[‐-―−-]")
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼʻ`´′", "'"))
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
# Unicode does not take these apart into a letter and an accent.
_UNACCENTED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "'": ""}
)
_CHINESE_GAPS = {" ": "·", "-": "-", ", ": "，"}
_WORD_START = re.compile(r"(?:^|(?<=^\w')|(?<=^mc))\w")


Pair = tuple[str, str]
"""A name or a piece of one, and its form in the other script."""


class Name(NamedTuple):
    parts: list[str]
    gaps: list[str]  # between the parts: a space, a hyphen, or a comma and a space


def split_name(text: str) -> Name:
    """The parts, in lower case: John Smith, Jean-Luc and 约翰·史密斯 have two each."""
    if (text.isascii() and text.isalpha()) or _PLAIN_HAN(text):
        return Name([unicodedata.normalize("NFKC", text).lower()], [])
    text = closed_up(text).translate(_APOSTROPHES).translate(_INVISIBLE)
    pieces = _GAP.split(unicodedata.normalize("NFKC", text).lower())
    pieces = pieces[0 if pieces[0] else 2 : None if pieces[-1] else -2]
    gaps = [", " if "," in gap else "-" if _HYPHEN.search(gap) else " " for gap in pieces[1::2]]
    return Name(pieces[::2], gaps)


def closed_up(text: str) -> str:
    """Strip spaces and quotation marks, and close up `s m i t h`, as character models write it."""
    text = text.strip().strip('"“” ')
    return text.replace(" ", "") if _SPACED_OUT(text) else text


def fold(part: str) -> str:
    """A part as systems read it: in simplified script, or without accents and apostrophes."""
    if part.isascii():
        return part.replace("'", "")
    if has_han(part):
        return simplify(part)
    decomposed = unicodedata.normalize("NFKD", part.casefold())
    return "".join(c for c in decomposed if not unicodedata.combining(c)).translate(_UNACCENTED)


def name_key(text: str) -> str:
    """A key that is equal for all the ways to type one name."""
    return " ".join(map(fold, split_name(text).parts))


def is_han(part: str) -> bool:
    return bool(_PLAIN_HAN(part))


def is_alphabetic(part: str) -> bool:
    return part.replace("'", "").isalpha() and not has_han(part)


def is_initial(part: str) -> bool:
    """Whether a part is a lone Latin letter, which stays one in either script: J·K·罗琳."""
    return len(part) == 1 and part.isascii() and part.isalpha()


def capitalised(part: str) -> str:
    """smith, o'neil and mcadam as Smith, O'Neil and McAdam."""
    if part[:2] == "mc" or "'" in part:
        return _WORD_START.sub(lambda letter: letter[0].upper(), part)
    return part.capitalize()


def join_name(parts: list[str], gaps: list[str], *, chinese: bool) -> str:
    """Finished parts, joined as their script does."""
    gaps = [_CHINESE_GAPS[gap] for gap in gaps] if chinese else gaps
    return "".join(part + gap for part, gap in zip(parts, [*gaps, ""], strict=True))


def finished(text: str, *, chinese: bool) -> str:
    """A listed answer, as an answer is written. One in mixed case has been given its capitals."""
    if not (chinese or text.islower() or text.isupper()):
        return " ".join(text.split())
    parts, gaps = split_name(text)
    return join_name([*map(capitalised, parts)], gaps, chinese=chinese) if parts else ""
