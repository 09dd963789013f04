"""Bringing the many ways to type one sentence to a single form."""

import re
import unicodedata
from functools import cache

import opencc

from jaxmt.text.script import HAN, join_chinese
from jaxmt.text.words import frequency, tagged_words

# Simplified text uses these too, as in 鲁迅著, 乾清宫 and 瞭望, so only their context tells.
_IN_BOTH_SCRIPTS = "著乾藉瞭徵夥吒摺蒐"
_EITHER_SCRIPT = re.compile(f"[{_IN_BOTH_SCRIPTS}]")
_TRADITIONAL_USE = re.compile(
    "乾(?=[杯燥旱涸枯洗脆]|了(?!解))|(?<=[口很太未擦吹烘变肉果])乾|瞭(?=解)|藉(?=[口由])"
    "|(?<=[象特])徵|徵(?=[求收兆])|(?<=[同家])夥|夥(?=伴)"
)
_MAY_BE_PARTICLE = re.compile(
    "(?<![显卓土原名巨专编论所译撰昭合遗拙新])(?<!见微知)著(?![名作称述者书录]|有(?!关))"
)
_GOES_ON = re.compile(f"(?!的)[{HAN}]")
_NOT_IN_WORDS = re.compile(r"\W+")
# Joiners belong in emoji and in some scripts, but not between Han characters or Latin letters.
_INVISIBLE = re.compile(f"[\u00ad\u200b\u200e\u200f\u2060\ufeff]|[\u200c\u200d](?<=[A-Za-z{HAN}].)")
_FULL_WIDTH = re.compile(
    "[０-９Ａ-Ｚａ-ｚ](?:[．：／－＿]?[０-９Ａ-Ｚａ-ｚ])*％?|(?<=[0-9])(?:％|．(?=[0-9]))"
    "|(?<![0-9，])(?:[0-9]{1,2}|[0-9]{3}(?=，0))(?:，[0-9]{3})+(?![0-9])"  # 5，000
)
_UNTIDY = re.compile(  # one character class comes first, so that the search can skip to it
    "[\u00ad\u200b-\u200f\u2060\ufeff％．０-９Ａ-Ｚａ-ｚ，](?:(?<!，)|(?<=[0-9]，)[0-9])"
)
# NFKC would run these into the digits beside them: 10² into 102, and ①5 into 15.
_NOT_DIGITS = re.compile("([²³¹¼-¾⁰-₉⅐-⅟①-⓿]+)")


def simplify(text: str) -> str:
    """Traditional Chinese, Taiwan's variants included, in simplified script."""
    # The tables would damage text that is already simplified (什么 to 什幺).
    if not _traditional_only().isdisjoint(text) or (
        _EITHER_SCRIPT.search(text) and _TRADITIONAL_USE.search(text)
    ):
        text = "著".join(map(_converter("tw2s").convert, text.split("著")))
    return _MAY_BE_PARTICLE.sub(_zhe, text) if "著" in text else text


def _zhe(match: re.Match[str]) -> str:
    """着, as in 看著我, unless 著 follows an author's name, or any noun at the end of a credit."""
    text, at = match.string, match.start()
    goes_on, before = _GOES_ON.match(text, at + 1), text[max(0, at - 6) : at]
    if not (before := before if goes_on else before.rstrip().removesuffix("等")):
        return "着"
    *_, (word, tag) = tagged_words(before)
    in_sentence = goes_on or text.startswith(tuple("。，！？.,!?"), at + 1)
    is_author = len(word) > 1 and tag.startswith(
        ("nr", "nt", "eng") if in_sentence else ("n", "eng")
    )
    is_verb = frequency(f"{word[-1]}着") or frequency(f"{word}着")
    return "著" if is_author and not is_verb else "着"


def tidy_source(text: str) -> str:
    """The text without invisible characters, and with its letters and digits in half width."""
    if not _UNTIDY.search(text):
        return text
    return _FULL_WIDTH.sub(
        lambda run: unicodedata.normalize("NFKC", run[0]), _INVISIBLE.sub("", text)
    )


def normalize_source(text: str, *, chinese: bool, keep_spaces: bool) -> str:
    """Fold what does not change the meaning: width, script, and spaces between Han characters."""
    if not unicodedata.is_normalized("NFKC", text := tidy_source(text)):
        pieces = _NOT_DIGITS.split(text)
        pieces[::2] = [unicodedata.normalize("NFKC", piece) for piece in pieces[::2]]
        text = "".join(pieces)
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
def _traditional_only() -> frozenset[str]:
    return frozenset(traditional_characters().keys() - set(_IN_BOTH_SCRIPTS))


def fold_name(text: str) -> str:
    """As `fold`, but leaving what is simplified already, such as the 乾 of 萧乾."""
    return "".join(
        own if own in _IN_BOTH_SCRIPTS else new for own, new in zip(text, fold(text), strict=True)
    )


@cache
def _folding() -> list[str]:
    narrow = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    changes = traditional_characters() | narrow | {"’": "'", "\u3000": " ", "\xa0": " ", "著": "着"}
    return [changes.get(each, each).lower()[0] for each in map(chr, range(0x10000))]


@cache
def _converter(name: str) -> opencc.OpenCC:
    return opencc.OpenCC(name)
