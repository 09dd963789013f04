"""Telling Han text from alphabetic text, and spacing it."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
"""The Han characters, as the inside of a regular expression's character class."""

_SYNONYMS = dict.fromkeys(["zho", "chi", "cmn", "cn", "ch", "chs", "cht"], "zh") | {"eng": "en"}
_UNSPACED = f"{HAN}\u3001-\u303f\uff01-\uff65“”‘’…—·"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_ALPHABETIC_WORD = re.compile(f"[^\\W\\d_{HAN}]+")
_WIDE = re.compile(f"[{_UNSPACED}]")
_LATIN = "A-Za-z0-9%$*`\ue000-\uf8ff"  # with what begins or ends code, and placeholders
_LATIN_BOUNDARY = re.compile(f"(?<=[{HAN}])(?=[{_LATIN}])|(?<=[{_LATIN}])(?=[{HAN}])")
_NEEDLESS_SPACE = re.compile(f"(?<=[{_UNSPACED}]) +| +(?=[{_UNSPACED}])")


def is_chinese(lines: Iterable[str]) -> bool:
    """Whether the first thousand lines hold more Han characters than alphabetic words."""
    sample = "\n".join(islice(lines, 1000))
    return len(_HAN_CHARACTER.findall(sample)) > len(_ALPHABETIC_WORD.findall(sample))


def means_chinese(language: str) -> bool:
    """Whether a language code, such as `zh-CN`, stands for Chinese."""
    return primary_code(language) == "zh"


def primary_code(language: str) -> str:
    """`zh` for `zh-Hans`, `ZH_cn` or `cmn`."""
    code = re.split("[-_]", language.lower())[0]
    return _SYNONYMS.get(code, code)


def has_han(text: str) -> bool:
    return _HAN_CHARACTER.search(text) is not None


def is_wide(character: str) -> bool:
    """Whether a character is Han or Chinese punctuation, which need no spaces."""
    return _WIDE.match(character) is not None


def space_latin(text: str) -> str:
    """The text with a space wherever Han characters meet Latin letters or digits."""
    return _LATIN_BOUNDARY.sub(" ", text)


def spaces_latin(lines: Sequence[str]) -> bool:
    """Whether Chinese text mostly sets its Latin words and numbers apart by spaces."""
    text = "\n".join(lines[:: 1 + len(lines) // 20_000])
    return 2 * len(_LATIN_BOUNDARY.findall(text)) < len(
        _LATIN_BOUNDARY.findall(text.replace(" ", ""))
    )


def join_chinese(tokens: Iterable[str]) -> str:
    """Join tokens, with a space only where neither side is Han or full-width."""
    text = " ".join(tokens)
    return _NEEDLESS_SPACE.sub("", text) if " " in text else text
