"""Where a line's sentences end, and where to cut one that is too long. Its spans are masked."""

import re
from collections.abc import Iterator
from functools import cache

from jaxmt.terms.spans import CLOSE, OPEN, REST, SPAN
from jaxmt.text.script import HAN

_BRACKETED = re.compile(
    r'(?=[“「（("])(?:“[^“”]{0,200}”|「[^「」]{0,200}」|（[^（）]{0,200}）|\([^()]{0,200}\)|"[^"]{0,200}")'
)
_CLOSERS = f"[”’」』）\"')]*+(?: ?{CLOSE}{REST}*+)*+"
_END = re.compile(
    rf"(?P<marks>[。！？!?]++|(?<=[{HAN}])\.(?!\.)){_CLOSERS}\s*+"
    rf"|(?P<stop>\.){_CLOSERS}(?:\s++|(?<={REST}))(?=[“\"(]?[A-Z{HAN}{SPAN}{OPEN}])"
)
_MARK = re.compile("[。！？!?.]")
_WORD = re.compile(rf"[\w{SPAN}]")
_CONTINUES = re.compile("[，,、；;：:。！？!?.a-z]")
# A quotation that is part of its sentence: it follows a word, or the speaker follows it.
_SPEAKER = re.compile("[^，。！？：“]{0,12}[说道问喊答叫想](?:[，。着了]|$)")
_LAST_WORD = re.compile(r"[A-Za-z.]{1,8}$")
_LESSER_BREAKS = [re.compile(mark) for mark in (r"[；;：:]\s*", r"[，、]\s*|,\s+", r"\s+")]
_ANYWHERE = re.compile(f"(?s).(?!{REST})")
_OWN_ABBREVIATIONS = ("Fig", "Figs", "Eq", "Vol", "Inc", "Ltd", "Co", "Jr", "Mt", "cf", "approx")


def sentence_ends(text: str, language: str) -> Iterator[int]:
    """Where each sentence but the last ends. A short quotation stays whole."""
    if not _MARK.search(text, 0, len(text) - 1):
        return
    ends = [end for end in _END.finditer(text) if end.end() < len(text)]
    if not ends:
        return
    brackets = {at: match for match in _BRACKETED.finditer(text) for at in range(*match.span())}
    word = _WORD.search(text)
    for end in ends:
        if not word or word.start() > end.start() or _CONTINUES.match(text, end.end()):
            continue
        if end["stop"] and _is_abbreviation(text, end, language):
            continue
        if (around := brackets.get(end.start())) and not _ends_sentence(around, end):
            continue
        yield end.end()
        word = _WORD.search(text, end.end())


def best_cut(text: str) -> int | None:
    """The strongest break near the middle, so that halving stays balanced. None is in a span."""
    searches = [(mark, len(text) // 8) for mark in (_END, *_LESSER_BREAKS)]
    for mark, margin in [*searches, (_ANYWHERE, 0)]:
        cuts = [m.end() for m in mark.finditer(text) if margin < m.end() < len(text) - margin]
        if cuts:
            return min(cuts, key=lambda cut: abs(2 * cut - len(text)))
    return None


def _ends_sentence(quotation: re.Match[str], end: re.Match[str]) -> bool:
    text, start = quotation.string, quotation.start()
    follows_word = start and _WORD.match(text, start - 1) and text[start - 1] not in "说道问"
    return end.end() >= quotation.end() and not (follows_word or _SPEAKER.match(text, end.end()))


def _is_abbreviation(text: str, end: re.Match[str], language: str) -> bool:
    if not (last := _LAST_WORD.search(text[max(0, end.start() - 8) : end.start()])):
        return False
    word = last[0]
    if "." in word[1:-1] or word in _OWN_ABBREVIATIONS:
        return True
    if word.islower() and len(word) > 3:  # no list has such a word, and loading one is slow
        return False
    before_number = text[end.end()] == SPAN and f"{word} #NUMERIC_ONLY#" in _prefixes(language)
    return before_number or word in _prefixes(language)


@cache
def _prefixes(language: str) -> frozenset[str]:
    from sacremoses.corpus import NonbreakingPrefixes  # slow to import

    return frozenset(NonbreakingPrefixes().words("en" if language == "zh" else language))
