"""Which of a file's language codes or headings stand for the language that is asked for."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.tables import Row
from jaxmt.text.script import primary_code

_LABELS = {
    "zh": "chinese mandarin 中文 汉语 漢語 汉字 漢字 中 汉",
    "en": "english 英文 英语 英語 英",
    "de": "german 德文 德语",
    "es": "spanish 西班牙语",
    "fr": "french 法文 法语",
    "ja": "japanese 日文 日语",
    "ko": "korean 韩文 韩语",
    "ru": "russian 俄文 俄语",
    "source": "src original 原文 源文 源语言",
    "target": "tgt trg translation transliteration 译文 譯文 翻译 译名 目标语言",
    "reference": "ref",
    "note": "notes comment comments remark remarks description definition 备注 注释 说明",
}
_MEANING = {word: meaning for meaning, words in _LABELS.items() for word in words.split()}
_FILLER = re.compile(
    r"(?<![a-z])(?:text|sentence|segment|string|term|name|word|simplified|traditional"
    r"|(?<=\w[-_ (])\(?(?:hans|hant|cn|tw|hk|us|gb|uk))s?(?![a-z])"
    r"|简体|繁體|繁体|句子|文本|术语|名称|姓名|(?<=文)名|[\W\d_]"
)
_WORD_BREAK = re.compile("(?<=[a-z])(?=[A-Z])")
_TRADITIONAL = re.compile(r"hant|cht|trad|繁|[-_ (](?:tw|hk|mo)\b", re.IGNORECASE)


def meaning_of(heading: str) -> str:
    """A language's code, `source` or `target`, for a heading such as `English` or `SourceTerm`."""
    words = _WORD_BREAK.sub(" ", unicodedata.normalize("NFKC", heading[:60]))
    word = _FILLER.sub("", words.lower())
    return _MEANING.get(word) or primary_code(word)


def is_known_heading(text: str) -> bool:
    return meaning_of(text) in _LABELS


def is_language_code(text: str) -> bool:
    return len(text) <= 10 and len(primary_code(text)) == 2 and primary_code(text) in _LABELS


def in_script_of(language: str, labels: Sequence[str]) -> list[str]:
    """Those labels of a language that suit its script. Plain `zh` prefers simplified to none."""
    same = [label for label in labels if _is_traditional(label) == _is_traditional(language)]
    return same or ([*labels] if primary_code(language) == language.lower() else [])


@lru_cache(1000)
def best_code(language: str, codes: tuple[str, ...]) -> str | None:
    """The code that is `language` itself, or else a variant of it in the same script."""
    variants = [code for code in codes if primary_code(code) == primary_code(language)]
    exact = [code for code in variants if _spelt_plainly(code) == _spelt_plainly(language)]
    return next(iter(exact or in_script_of(language, variants)), None)


def in_languages(
    units: Iterable[tuple[int, Mapping[str, str]]], source: str, target: str, path: Path
) -> Iterator[Row]:
    """Each unit's source and target, from its texts by language code. A missing side is blank."""
    seen: set[str] = set()
    matched = False
    for line, texts in units:
        seen.update(texts)
        codes = (best_code(language, tuple(texts)) for language in (source, target))
        cells = [texts[code] if code else "" for code in codes]
        matched |= all(cells)
        yield Row(line, cells)
    if not matched:
        held = f"; its languages are {', '.join(sorted(seen))}" if seen else ""
        raise UserError(f"{path} has no unit in both {source} and {target}{held}.")


def _is_traditional(label: str) -> bool:
    return bool(_TRADITIONAL.search(label)) and "hans" not in label.lower()


def _spelt_plainly(code: str) -> str:
    return code.lower().replace("_", "-")
