"""Word units: jieba's for Chinese, Moses's for other languages."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import Any

from jaxmt.text.script import HAN, join_chinese

_HAN_PAIR = re.compile(f"[{HAN}](?=( ?)[{HAN}])")
_FINAL_PUNCTUATION = re.compile(r"\w( ?)[.,!?](?: |$)", re.MULTILINE)
_LETTERS = re.compile(r"[^\W\d_]+")
_LEARNT = 10  # occurrences
_MOST_FAMILIAR = 200_000


def is_tokenized(lines: Sequence[str], *, chinese: bool) -> bool:
    """Whether spaces already separate the words, and the punctuation from them."""
    gaps = (_HAN_PAIR if chinese else _FINAL_PUNCTUATION).findall("\n".join(lines[:2000]))
    return gaps.count(" ") > len(gaps) * (0.25 if chinese else 0.75)


def familiar_words(lines: Sequence[str]) -> list[str]:
    """The words in lower case, and the capitalised ones that are frequent enough to be learnt."""
    counts = Counter(_LETTERS.findall("\n".join(lines)))
    known = (word for word, count in counts.most_common() if word.islower() or count >= _LEARNT)
    return sorted(islice(known, _MOST_FAMILIAR))


def tagged_words(text: str) -> Iterator[tuple[str, str]]:
    """Chinese words with jieba's parts of speech."""
    _jieba()
    from jieba import posseg

    return ((pair.word, pair.flag) for pair in posseg.cut(text))


def frequency(word: str) -> int:
    """A Chinese word's count in jieba's dictionary."""
    _jieba().initialize()
    return _jieba().get_FREQ(word) or 0


def split_words(text: str, language: str, *, chinese: bool) -> list[str]:
    if chinese:
        return [word for word in _jieba().cut(text) if not word.isspace()]
    return _moses("MosesTokenizer", language).tokenize(text, escape=False)


def word_edges(text: str, *, guess: bool) -> set[int]:
    """Where Chinese words begin and end. Unless jieba may `guess`, an unknown one is cut up."""
    return {0, *accumulate(map(len, _jieba().cut(text, HMM=guess)))}


def join_words(words: list[str], language: str, *, chinese: bool) -> str:
    if chinese:
        return join_chinese(words)
    return _moses("MosesDetokenizer", language).detokenize(words, unescape=False)


# Both libraries are slow to load, and most models need neither.
@cache
def _jieba() -> Any:
    import jieba

    jieba.setLogLevel(logging.ERROR)
    return jieba


@cache
def _moses(tool: str, language: str) -> Any:
    import sacremoses

    return getattr(sacremoses, tool)(language)
