"""A Han character's phonemes, by way of its pinyin, and the letters that each sounds like."""

import re
from functools import cache

LIKE_LETTERS = {
    **{"b": "bp", "p": "p", "m": "m", "f": "fvph", "d": "dt", "t": "th", "n": "nm", "l": "lr"},
    **{"g": "gk", "k": "kcqx", "h": "hj", "j": "jgkc", "q": "chqt", "x": "schx", "r": "rj"},
    **{"zh": "jgz", "ch": "cht", "sh": "sch", "z": "zs", "c": "ctz", "s": "scx"},
    **{"a": "a", "o": "o", "e": "eo", "i": "iye", "u": "uwvo", "v": "uy", "ih": "", "er": "lre"},
    **{"ai": "aiye", "ei": "eaiy", "ao": "aou", "ou": "ou", "ng": "ngm", "?": ""},
}
"""`ih` is the buzzed vowel of si and shi, `v` is ü, and `?` stands for an unknown reading."""

# In names these do not take their commonest reading.
_NAME_READINGS = {"什": "shi", "茜": "xi", "曾": "zeng", "藏": "zang", "的": "di", "都": "du"}
_BUZZED = ("z", "c", "s", "zh", "ch", "sh", "r")
_SOUND = re.compile("ai|ei|ao|ou|er|ng|[aoeiuvn]")


@cache
def pinyin(character: str) -> str:
    """The reading without its tone, or nothing if none is known."""
    from pypinyin import lazy_pinyin  # slow to import, and a saved model seldom needs it

    return _NAME_READINGS.get(character) or "".join(lazy_pinyin(character, errors="ignore"))


def phonemes(character: str) -> list[str]:
    """The initial, medial, nucleus and coda, where there is one: 良 is l i a ng."""
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    initial, final = to_initials(pinyin(character)), to_finals(pinyin(character))
    rest = ["ih"] if initial in _BUZZED and final == "i" else _SOUND.findall(final)
    return [*filter(None, [initial]), *rest] or ["?"]
