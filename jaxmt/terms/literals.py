"""What is copied as it stands: code, format strings, tags, symbols, other scripts and layout."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from jaxmt.errors import UserError
from jaxmt.terms.formats import PRINTF
from jaxmt.terms.spans import Kind, Span

_LETTER = r"[\p{Latin}\p{Mn}--\p{Variation_Selector}]"
_ALNUM = rf"[0-9{_LETTER}]"
_START = rf"(?<![_{_ALNUM}])"

TRANSLATED = r"(?:(?i:covid-19)|CO2|G(?:7|8|20)|Q[1-4]|WW[12]|Ph\.?D|[kcm]?m[23])(?!\.?\w)"
"""These look like identifiers, but Chinese has words for them."""

# Han characters belong to an address where they name a part of it, as in /wiki/北京, and not
# where the sentence goes on after it.
_SENTENCE_GOES_ON = "了解|查看|获取|下载|进行|页面|这个|[的上里中和或以来吧吗了是并时]"
_HAN_PART = (
    r"(?<=[/\\=#_])(?:\p{Han}{1,40}(?=[/\\_(&]|\.[a-z])"
    rf"|(?<!//[^/]{{1,99}}/)\p{{Han}}{{1,2}}(?:(?!{_SENTENCE_GOES_ON})\p{{Han}}){{0,20}})"
)
_IN_URL = rf"(?:[-.~:/?#@!$&*+,;=%_{_ALNUM}]|{_HAN_PART})"
_IN_PATH = rf"(?:[-.~+*$_{_ALNUM}]|{_HAN_PART})"
_PART = rf"[_{_ALNUM}]++"
_URL = (
    rf"{_START}(?i:[a-z][a-z0-9+]{{1,12}}://|mailto:|www\.)"
    rf"(?:{_IN_URL}|\((?:{_IN_URL}|\p{{Han}}){{0,200}}\)){{1,4000}}(?<![.,;:!?*])"
)
_EMAIL = rf"(?<![-.+_{_ALNUM}])[-.+_{_ALNUM}]{{1,64}}+@{_PART}(?:[-.]{_PART}){{1,9}}"
_PATH = (
    rf"(?<![-_/\\{_ALNUM}])(?:(?:~|\.\.?)?/(?=[._]?[A-Za-z])|[A-Z]:[/\\]|\\\\(?=\w))"
    rf"(?:[/\\]|{_IN_PATH}){{1,1000}}(?<!\.)"
)
# Without a root, only a backslash that is no escape tells a path: a\tb is two columns.
_WINDOWS_PATH = rf"{_START}(?=[\\\w]{{1,200}}?\\[^\Wnrt]\w){_PART}(?:\\{_PART}(?:\.{_PART})*+)++"
_DOT_FILE = rf"(?<![.{_ALNUM}])\.(?:[a-z]|NE(?=T\b)){_PART}(?:\.{_PART})*+"
_OPTION = (
    rf"(?<![-_{_ALNUM}]|[)>{_ALNUM}][.)>%°`'\"”’]{{1,2}}|[”’])"  # not in U.S.-China
    r"--?[A-Za-z][-_0-9A-Za-z]*+"
    r"(?:\[=[^\]\s]{1,40}\]|=[!-+\--~]*[0-9A-Za-z>}\]])?"
)
_CODE_ELEMENT = (
    r"<(?P<element>code\w*|kbd|samp|tt|var|script|style)\b[^<>]{0,500}>[^<]{0,2000}</(?P=element)>"
    r"|<!--.{0,2000}?-->|<!\[CDATA\[.{0,2000}?\]\]>"
)
_CODE_SPAN = (
    r"(?::[a-z][\w:.+-]{0,40}:)?"  # reStructuredText's role
    r"(?<!`)(?!`[^`'\s]{1,80}')"  # but not `this' way to quote
    r"(?P<ticks>`++)[^`]{1,500}+(?P=ticks)_{0,2}"
)
_ENTITY = r"&(?:[A-Za-z]{2,8}|#[0-9]{2,7}|#x[0-9A-Fa-f]{2,6});"
_ESCAPE = r"\\(?:x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[0abfv\"'\\])"
_NO_QUANTITY = (
    rf"{_START}(?![0-9]{{1,3}}(?:,[0-9]{{3}})++(?:\.[0-9]++)?(?![-:/.,]?[0-9]))"  # not 1,000,000
    r"(?!(?:[0-9]{1,4}(?:[.:][0-9]{1,2})?(?:-(?=[0-9])|(?![-:/.,]?[0-9]))){2}(?<![-]))"  # 1.5-2
    r"(?:\+?[0-9]{1,20}(?:[-:/.,][0-9]{1,20}){2,40}"  # 1.2.3, 00:00:01
    r"|\+?[0-9]{3,20}-[0-9]{5,20}|\+[0-9]{1,3}(?: [0-9]{2,11}){1,5}|[0-9]{25,}+"  # telephones
    r"|(?<![0-9][:., ])0[0-9]++(?! ?[月日号时点分])"  # 007
    rf"|[0-9]{{1,20}}(?:\.[0-9]{{1,20}})?\p{{No}}+)(?!{_ALNUM})"  # 10², 1½
)
_NOT_PROSE = (
    r"(?:_|\(\)|::[A-Za-z]|[0-9A-Za-z]=[0-9A-Za-z]|[a-z]\+[A-Z]"
    r"|[a-z](?<!\b(?:Ma?c|[DL][aeiu]|Van))[A-Z]|[A-Za-z][0-9]|[A-Z]-[0-9]"  # iPhone, x86, UTF-8
    r"|[0-9]\.[a-z]|[A-Za-z]\.(?!(?<!\w\w\.)[A-Za-z]\.|[A-Z](?:[a-z]|\b))[0-9A-Za-z])"  # not e.g.
)
_ACCELERATOR = r"(?:[A-Z][a-z]*_[a-z]+|_[A-Z][a-z]*)(?![_0-9A-Za-z(])"  # E_xit, _File
_IDENTIFIER = (
    rf"(?=[$@#]?[_{_ALNUM}])(?<![-.$@#_{_ALNUM}])(?!{_ACCELERATOR}|{TRANSLATED})"
    rf"(?=[$@#]_*[A-Za-z]|[-./:=+_{_ALNUM}]{{0,200}}?{_NOT_PROSE})[$@#]?{_PART}"
    # A last word after a hyphen is prose again, as in "JavaScript-based".
    rf"(?:(?:[./=+]|::|-(?![a-z]++(?![-./_]?[0-9A-Za-z]))){_PART})*+(?:\(\)|#)?"
)
_CODE = [
    *(_CODE_ELEMENT, _CODE_SPAN, _URL, _EMAIL, _ENTITY, _PATH, _OPTION, _ESCAPE),
    *(_WINDOWS_PATH, _NO_QUANTITY, _IDENTIFIER, _DOT_FILE),
]
_LONG_NUMBER = rf"{_START}[0-9]{{5,}}+"
_FORMAT = [
    rf"(?<![0-9](?=%-?[A-Za-z]{{2}}))(?:%[A-Z][A-Z_0-9]{{1,40}}%(?![A-Za-z])|{PRINTF}|%L?[0-9]{{1,2}})",
    # A field in braces, unless they hold prose. ICU's plurals nest.
    r"\$?(?=\{(?:\{|[^\s{}]{0,80}[{}]| ?[\w.]{1,40}(?: \}|, ?[a-z]+ ?[,}])))"
    r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,500}+\}){0,500}+\}",
]
_TAG = r"</?[A-Za-z][\w:.-]{0,80}(?:\s[^<>]{0,2000})?/?>"
_SYMBOL = (
    r"(?:(?:[#*0-9]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{So}\p{No}\p{Co}--[°℃℉]])"
    r"[\p{Emoji_Component}--[#*0-9]]*+)++"
)
_SIGN = r"[\p{Sm}\p{Sc}°℃℉--[\x00-\x7f～]]++(?:(?<=°)[CF]\b)?"
_MARKER = (
    r"(?:(?:#{1,6}|[-*+•>](?: \[[ xX]\])?|[0-9]{1,3}[.)]|\([0-9]{1,3}\)|\|)[ \t]++"
    r"|[0-9]{1,2}[.、](?=[\p{Han}--[万亿]])){0,8}"
)
_BREAK = r"(?:\r?\n|\\[nrt])"
_LAYOUT = (
    rf"^\s*+(?:{_BREAK}\s*+)*+{_MARKER}(?<!^)"
    rf"|(?<!\s)(?:[^\S\n]*+(?:{_BREAK}\s*+)++{_MARKER}|\s++$| *+\t\s*+| ++\|(?: ++|$)"
    # Two spaces between plain words are a slip, and after a full stop a habit.
    r"|(?!(?<=\b[a-z]++)(?<!-\w++)  [a-z]|(?<=[.,;:!?。，；：！？][)\"']?)  \S)[ \u3000]{2,}+)"
)
_CHINESE_WORDS = (
    r"(?<=卡拉)OK|(?<=[哆多]啦)A|AA制|K歌|T恤|U盘|B超|[bB]站|X光"  # though partly Latin
)
_UNIT = rf"(?:[kcm]m|[km]g|m[lL])(?!{_ALNUM})"  # in Chinese a sign, which may be spelt out
_OTHER_SCRIPTS = {
    "zh": rf"{_START}(?!{_CHINESE_WORDS}|[0-9.]{{1,24}}+{_UNIT})"
    rf"\*{{0,2}}(?=[0-9.]{{0,24}}+{_LETTER})"
    rf"{_PART}(?:[-./'’&+]{_PART})*+\p{{No}}?[+#*]*+|[\p{{L}}--\p{{Han}}--\p{{Latin}}]++",
    "en": r"[\p{L}--\p{Latin}--\p{Lm}]++",
}
# Most lines are plain prose, which one cheap match can tell.
_PROSE = {
    "zh": re.compile("[\u4e00-\u9fff，。！？、：；“”]+"),
    "en": re.compile(r"(?:[A-Z]?[a-z]*+(?<=\w)(?:'[a-z]++)?[,.?!]?(?: (?!$)|$))++"),
}
_KINDS: dict[str, Kind] = {"own": "code", "tag": "symbol", "sign": "word"}


def find_literals(
    line: str, language: str, patterns: tuple[str, ...], reads_numbers: bool
) -> Iterator[Span]:
    """The spans that patterns find, in order. Of two that begin together, the user's own wins.

    Where numbers cannot be read by value, the long ones are copied too.
    """
    if not patterns and language in _PROSE and _PROSE[language].fullmatch(line):
        return
    for match in _scanner(language, patterns, reads_numbers).finditer(line):
        if match[0]:
            name, (start, end) = match.lastgroup, match.span()
            yield Span(_KINDS.get(name, name), start, end, match[0], optional=name == "sign")


def check_patterns(patterns: Iterable[str]) -> tuple[str, ...]:
    """The user's own patterns, once each is found to be a regular expression."""
    patterns = (patterns,) if isinstance(patterns, str) else tuple(patterns)
    for pattern in patterns:
        try:
            regex.compile(pattern, regex.VERSION1)
        except (regex.error, TypeError) as error:
            raise UserError(f"The pattern {pattern!r} to keep is not valid: {error}.") from error
    return patterns


@cache
def _scanner(language: str, patterns: tuple[str, ...], reads_numbers: bool) -> regex.Pattern[str]:
    kinds = {
        "own": "|".join(f"(?:{pattern})" for pattern in patterns),
        "layout": _LAYOUT,
        "format": "|".join(_FORMAT),
        "code": "|".join(_CODE if reads_numbers else [*_CODE, _LONG_NUMBER]),
        "tag": _TAG,
        "symbol": _SYMBOL,
        "sign": f"{_SIGN}|(?<=[0-9] ?){_UNIT}" if language == "zh" else _SIGN,
        "word": _OTHER_SCRIPTS.get(language),
    }
    named = "|".join(f"(?P<{name}>{pattern})" for name, pattern in kinds.items() if pattern)
    # Most of a line is Han characters or the insides of words, where no span begins.
    shortcut = "" if patterns else r"(?<![a-z](?=[a-z]))" + r"(?!\p{Han})" * (language == "zh")
    return regex.compile(f"{shortcut}(?:{named})", regex.VERSION1 | regex.DOTALL)
