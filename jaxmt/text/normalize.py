"""Bringing the many ways to type one sentence to a single form."""

import unicodedata
from functools import cache

import opencc

from jaxmt.text.script import join_chinese


def simplify(text: str) -> str:
    """Traditional Chinese, Taiwan's variants included, in simplified script."""
    # Taiwan's table would damage text that is already simplified (什么 to 什幺).
    return text if _converter("t2s").convert(text) == text else _converter("tw2s").convert(text)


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
