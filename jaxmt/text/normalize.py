"""Bringing the many ways to type one sentence to a single form."""

import re
import unicodedata
from functools import cache

import opencc

from jaxmt.text.script import join_chinese

# Both scripts have 著, so it can be the only traditional character of a line, as in 他看著我.
_PARTICLE_ZHE = re.compile("(?<![显卓土原名巨专编论所译撰昭])著(?![名作称述者有书])")
_NOT_IN_WORDS = re.compile(r"\W+")


def simplify(text: str) -> str:
    """Traditional Chinese, Taiwan's variants included, in simplified script."""
    # Taiwan's table would damage text that is already simplified (什么 to 什幺).
    if _converter("t2s").convert(text) != text:
        text = _converter("tw2s").convert(text)
    return _PARTICLE_ZHE.sub("着", text)


def normalize_source(text: str, *, chinese: bool, keep_spaces: bool) -> str:
    """Fold what does not change the meaning: width, script, and spaces between Han characters."""
    text = unicodedata.normalize("NFKC", text)
    return normalize_target(
        simplify(text) if chinese else text.replace("’", "'"),
        chinese=chinese,
        keep_spaces=keep_spaces,
    )


def normalize_target(text: str, *, chinese: bool, keep_spaces: bool) -> str:
    """Tidy white space only, since the model must learn to write its target as it stands."""
    return join_chinese(text.split()) if chinese and not keep_spaces else " ".join(text.split())


def fold(text: str) -> str:
    """Lower case, half width and simplified script, character for character, for matching."""
    return text.translate(_folding())


def sentence_key(text: str) -> str:
    """Equal for sentences that differ only in script, width, case, spaces or punctuation."""
    return _NOT_IN_WORDS.sub("", fold(text)) or text.strip()


@cache
def traditional_characters() -> dict[str, str]:
    """Each with its simplified form."""
    characters = list(map(chr, range(0x4E00, 0xA000)))
    simple = _converter("t2s").convert("\n".join(characters)).split("\n")
    return {old: new for old, new in zip(characters, simple, strict=True) if old != new}


@cache
def _folding() -> list[str]:
    narrow = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    changes = traditional_characters() | narrow | {"’": "'", "\u3000": " ", "\xa0": " ", "著": "着"}
    return [changes.get(each, each).lower()[0] for each in map(chr, range(0x10000))]


@cache
def _converter(name: str) -> opencc.OpenCC:
    return opencc.OpenCC(name)
