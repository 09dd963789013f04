"""Bringing the many ways to type one sentence to a single form."""

import re
import unicodedata
from functools import cache

import opencc

from jaxmt.text.script import join_chinese

# Both scripts have 著, so it can be the only traditional character of a line, as in 他看著我.
_PARTICLE_ZHE = re.compile("(?<![显卓土原名巨专编论所译撰昭])著(?![名作称述者有书])")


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


@cache
def _converter(name: str) -> opencc.OpenCC:
    return opencc.OpenCC(name)
