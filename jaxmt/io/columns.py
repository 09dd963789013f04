"""Which of a table's columns is the source and which the target, and where its pairs begin."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.io.tables import Row
from jaxmt.text.script import has_han, is_chinese, means_chinese, primary_code

_HEADER_WITHIN = 20  # rows; those above a header are titles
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
    "target": "tgt trg translation transliteration ref reference 译文 譯文 翻译 译名 目标语言",
}
_MEANING = {word: meaning for meaning, words in _LABELS.items() for word in words.split()}
_FILLER = re.compile(
    r"(?<![a-z])(?:text|sentence|segment|string|term|name|word|simplified|traditional"
    r"|(?<=\w[-_ (])\(?(?:hans|hant|cn|tw|hk|us|gb|uk))s?(?![a-z])"
    r"|简体|繁體|繁体|句子|文本|术语|名称|姓名|(?<=文)名|[\W\d_]"
)
_LETTER = re.compile(r"[^\W\d_]")


class Columns(NamedTuple):
    source: int
    targets: tuple[int, ...]  # several references need a header that names them
    width: int
    first_line: int  # of the pairs
    header: list[str] | None = None


def find_columns(head: Sequence[Row], source: str, target: str, path: Path) -> Columns:
    """Tell the columns by the header, else by their scripts, else by their order."""
    for index, row in enumerate(head[:_HEADER_WITHIN]):
        if found := _by_header(row.cells, head[index + 1 :], source, target, path):
            return Columns(*found, len(row.cells), row.line + 1, row.cells)

    full = [row for row in head if sum(map(bool, row.cells)) > 1]
    if not full:
        fault = "has no two columns; separate them by a tab or a comma" if head else "holds no text"
        raise UserError(f"{path} {fault}.")
    [(width, _)] = Counter(len(row.cells) for row in reversed(full)).most_common(1)
    body = full[1:] or full
    texts = [at for at in range(width) if _mostly_words(_column(body, at))]
    if len(texts) != 2 and (width > 2 or _are_numbers(body)):
        raise UserError(
            f"{path} has text in {len(texts)} of its columns, not 2; "
            f"add a first row that names the two to use {source} and {target}."
        )
    first, second = texts if width > 2 else (0, 1)
    if is_swapped(_column(body, first), _column(body, second), source, target):
        first, second = second, first
    sides = (first, second) if means_chinese(source) else (second, first)
    if (means_chinese(source) or means_chinese(target)) and _starts_with_labels(full, *sides):
        return Columns(first, (second,), width, full[0].line + 1, full[0].cells)
    return Columns(first, (second,), width, full[0].line)


def is_swapped(first: Sequence[str], second: Sequence[str], source: str, target: str) -> bool:
    """Whether the scripts show that `first` is in the target language and `second` is not."""
    expected = means_chinese(source), means_chinese(target)
    return expected[0] != expected[1] and (is_chinese(second), is_chinese(first)) == expected


def _by_header(
    cells: Sequence[str], body: Sequence[Row], source: str, target: str, path: Path
) -> tuple[int, tuple[int, ...]] | None:
    """The source and target columns, if `cells` is a header that names them both."""
    meanings = [_meaning(cell) for cell in cells]

    def named(*labels: str) -> list[int]:
        found = ([at for at, meaning in enumerate(meanings) if meaning == one] for one in labels)
        return next(filter(None, found), [])

    codes = [_meaning(code) for code in (source, target)]
    if codes[0] == codes[1]:  # such as zh-CN and zh-TW
        meanings, codes = [cell.lower() for cell in cells], [source.lower(), target.lower()]
    sources, targets = named(codes[0], "source"), named(codes[1], "target")
    if not (sources and targets):
        return None
    if is_swapped(_column(body, sources[0]), _column(body, targets[0]), source, target):
        if meanings[sources[0]] == codes[0] != "source":
            raise UserError(
                f"The header of {path} says that column {sources[0] + 1} is {source}, "
                f"but its text is {target}; mend the header."
            )
        sources, targets = targets, sources
    return sources[0], tuple(targets)


def _meaning(cell: str) -> str:
    word = _FILLER.sub("", unicodedata.normalize("NFKC", cell[:60]).lower())
    return _MEANING.get(word) or primary_code(word)


def _starts_with_labels(rows: Sequence[Row], chinese: int, other: int) -> bool:
    """Whether the first row is two short labels in one script, unlike the pairs below it."""

    def fits(row: Row) -> bool:
        return has_han(_cell(row, chinese)) and not has_han(_cell(row, other))

    labels = _cell(rows[0], chinese), _cell(rows[0], other)
    short = all(_LETTER.search(label) and len(label) < 30 for label in labels)
    differ = labels[0].lower() not in labels[1].lower()  # as a product's name does not
    acronym = labels[0].isupper() and " " in labels[1]  # a glossary's entry, spelt out
    spoken = any(label.endswith((*".!?。！？",)) for label in labels)
    usual = sum(map(fits, rows)) >= max(1, 0.8 * (len(rows) - 1))
    return short and differ and usual and not (acronym or spoken) and not fits(rows[0])


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [_cell(row, at) for row in rows]


def _are_numbers(rows: Sequence[Row]) -> bool:
    """Whether one of two columns only counts the rows."""
    return len(rows) > 2 and any(all(map(str.isdigit, _column(rows, at))) for at in (0, 1))


def _mostly_words(cells: Sequence[str]) -> bool:
    """Numbers, dates and a column of one repeated tag are not text."""
    worded = [cell for cell in cells if _LETTER.search(cell)]
    return len(worded) > len(cells) / 2 and (len(cells) < 5 or len(set(worded)) > 1)
