"""Which of a table's columns is the source and which the target, and where its pairs begin."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.io.languages import in_script_of, is_known_heading, is_language_code, meaning_of
from jaxmt.io.tables import KEYS_LINE, Row
from jaxmt.text.script import has_han, is_chinese, means_chinese

_HEADER_WITHIN = 20  # rows; those above a header are titles
_LETTER = re.compile(r"[^\W\d_]")
_IDENTIFIER = re.compile(r"[!-~]*?(?:\d|\w[_./:]\w)[!-~]*", re.ASCII)
_PINYIN = re.compile(r"[āēīōūǎěǐǒǔ]|^(?:[A-Za-zü]{1,6}[1-5] ?)+$")
_PART_OF_SPEECH = re.compile(
    r"(?i)(?:noun|verb|adjective|adverb|n|v[it]?|adj|adv|名词|动词|形容词)\.?"
)


class Columns(NamedTuple):
    source: int
    targets: tuple[int, ...]  # several references need a header that names them, or --columns
    width: int  # of the header, or else of the narrowest row that holds a pair
    first_line: int  # of the pairs
    header: list[str] | None = None

    def cut(self, row: Row, one_is_chinese: bool) -> bool:
        """Whether the cells after a row's pair are no notes, but a cell that a separator cut."""
        is_wider, last = len(row.cells) > self.width, max(self.source, *self.targets)
        if row.spaced_unevenly and (is_wider or not self.header):
            return True
        if not is_wider:
            return False
        if row.punctuation and self.header:
            return True
        around = row.cell(last)[-1:], row.cell(last + 1)[:1]
        if row.punctuation and (all(map(has_han, around)) or all(map(str.isdigit, around))):
            return True
        return one_is_chinese and all(
            has_han(row.cell(at)) for at in (self.source, self.targets[0])
        )


def find_columns(
    head: Sequence[Row], source: str, target: str, given: Sequence[str], name: str
) -> Columns:
    """The columns that are given; else tell them by the header, their scripts or their order."""
    full = [row for row in head if sum(map(bool, row.cells)) > 1]
    if not full:
        fault = "has no two columns; name their --separator" if head else "holds no text"
        raise UserError(f"{name} {fault}.")
    [(width, _)] = Counter(len(row.cells) for row in reversed(full)).most_common(1)
    header = None
    for index, row in enumerate(full[:_HEADER_WITHIN]):
        if not all(map(str.isdecimal, given)):
            chosen = _by_headings(_headings(row), row.cells, given)
        else:
            chosen = _by_header(_headings(row), full[index + 1 :], source, target, name)
        if chosen and not _holds_pairs(full[:index], chosen):
            header = row
            break
        chosen = []
    if given and all(map(str.isdecimal, given)):
        chosen = [int(number) - 1 for number in given]
    if given and not (chosen and 0 <= min(chosen) <= max(chosen) < max(len(r.cells) for r in full)):
        raise UserError(
            f"{name} has no columns {','.join(given)}; its first row has "
            f"{len(full[0].cells)}: {', '.join(cell[:30] for cell in full[0].cells)}."
        )
    first, *others = chosen or _by_text(full[1:] or full, width, source, target, name)
    sides = (first, others[0]) if means_chinese(source) else (others[0], first)
    one_is_chinese = means_chinese(source) != means_chinese(target)
    if not header and (full[0].line == KEYS_LINE or (one_is_chinese and _has_labels(full, *sides))):
        header = full[0]
    if not chosen and (header or any(map(is_known_heading, full[0].cells))):
        _refuse_rivals(full, [first, *others], name)
    if header:
        return Columns(first, tuple(others), len(header.cells), header.line + 1, header.cells)
    widths = (len(row.cells) for row in full if len(row.cells) > max(first, *others))
    return Columns(first, tuple(others), min(widths), full[0].line)


def is_swapped(first: Sequence[str], second: Sequence[str], source: str, target: str) -> bool:
    """Whether the scripts show that `first` is in the target language and `second` is not."""
    expected = means_chinese(source), means_chinese(target)
    return expected[0] != expected[1] and (is_chinese(second), is_chinese(first)) == expected


def _headings(row: Row) -> list[str]:
    """A row's cells. Of a nested key, such as `translation.zh`, the last part."""
    return [key.rpartition(".")[2] for key in row.cells] if row.line == KEYS_LINE else row.cells


def _by_headings(short: Sequence[str], whole: Sequence[str], given: Sequence[str]) -> list[int]:
    """The given columns, if this row has all their headings."""
    places = {cell.lower(): at for cells in (short, whole) for at, cell in enumerate(cells)}
    found = [int(each) - 1 if each.isdecimal() else places.get(each.lower()) for each in given]
    return [] if None in found else [at for at in found if at is not None]


def _by_header(
    cells: Sequence[str], body: Sequence[Row], source: str, target: str, name: str
) -> list[int]:
    """The source and target columns, if `cells` is a header that names them both."""
    meanings = [*map(meaning_of, cells)]

    def named(language: str, *roles: str) -> list[int]:
        """Above a column of language codes, or none, `ZH` is only another code."""
        own = [cell for at, cell in enumerate(cells) if meanings[at] == meaning_of(language)]
        exact = [cell for cell in own if cell.lower() == language.lower()]
        own = exact if meaning_of(source) == meaning_of(target) else in_script_of(language, own)
        by_role = ([cell for at, cell in enumerate(cells) if meanings[at] == r] for r in roles)
        for headings in own, *by_role:
            places = [at for at, cell in enumerate(cells) if cell in headings]
            if found := [at for at in places if not _holds_codes(_column(body, at))]:
                return found
        return []

    sources, targets = named(source, "source"), named(target, "target", "reference")
    if not (sources and targets) or (not body and len(cells) > 3):
        return []
    if is_swapped(_column(body, sources[0]), _column(body, targets[0]), source, target):
        if meanings[sources[0]] != "source":
            raise UserError(
                f"The header of {name} says that column {sources[0] + 1} is {source}, "
                f"but its text is {target}; mend the header."
            )
        sources, targets = targets, sources
    # A `Source` may be where a term was found, so a Chinese side must hold Chinese.
    for language, at in (source, sources[0]), (target, targets[0]):
        texts = [*filter(None, _column(body, at))]
        if (
            means_chinese(language)
            and texts
            and meanings[at] != "zh"
            and not has_han("".join(texts))
        ):
            return []
    return [sources[0], *targets]


def _by_text(body: Sequence[Row], width: int, source: str, target: str, name: str) -> list[int]:
    """The first two columns of text. Later ones are notes, if the scripts bear that out."""
    columns = [_column(body, at) for at in range(width)]
    texts = [at for at, cells in enumerate(columns) if _holds_text(cells)]
    if width == 2 and not (len(body) > 2 and any(all(map(str.isdigit, c)) for c in columns)):
        texts = [0, 1]
    for pair in texts[:2], texts[1::-1]:
        if len(pair) == 2 and is_swapped(columns[pair[1]], columns[pair[0]], source, target):
            return pair
    if len(texts) != 2:
        raise UserError(
            f"{name} has text in {len(texts)} of its columns, and does not show which two are "
            f"{source} and {target}; name them, as in --columns 1,2."
        )
    return texts


def _holds_pairs(rows: Sequence[Row], columns: Sequence[int]) -> bool:
    """Whether most rows are pairs and no titles, so that `中文,English` below them is one too."""
    cells = [[row.cell(at) for at in columns[:2]] for row in rows]
    pairs = sum(has_han(a) != has_han(b) and all(map(_LETTER.search, (a, b))) for a, b in cells)
    return pairs > len(rows) / 2


def _refuse_rivals(rows: Sequence[Row], chosen: Sequence[int], name: str) -> None:
    """Under a header that is not understood, only a column headed as notes is sure to be notes."""
    for at, heading in enumerate(rows[0].cells):
        if (
            at not in chosen
            and meaning_of(heading) != "note"
            and _holds_text(_column(rows[1:], at))
        ):
            raise UserError(
                f"The header of {name} does not show which two of its columns to use "
                f"({', '.join(cell[:30] for cell in rows[0].cells)}); name them with --columns."
            )


def _has_labels(rows: Sequence[Row], chinese: int, other: int) -> bool:
    """Whether the first row is two short labels in one script, unlike the pairs below it."""

    def fits(row: Row) -> bool:
        return has_han(row.cell(chinese)) and not has_han(row.cell(other))

    labels = rows[0].cell(chinese), rows[0].cell(other)
    short = all(_LETTER.search(label) and len(label) < 30 for label in labels)
    differ = labels[0].lower() not in labels[1].lower()  # as a product's name does not
    acronym = labels[0].isupper() and " " in labels[1]  # a glossary's entry, spelt out
    spoken = any(label.endswith((*".!?。！？",)) for label in labels)
    usual = sum(map(fits, rows)) >= max(1, 0.8 * (len(rows) - 1))
    return short and differ and usual and not (acronym or spoken) and not fits(rows[0])


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [row.cell(at) for row in rows]


def _holds_codes(cells: Sequence[str]) -> bool:
    return sum(map(is_language_code, cells)) > len(cells) / 2


def _holds_text(cells: Sequence[str]) -> bool:
    """Whether a column is no numbers, identifiers, language codes, pinyin or tags."""
    words = [
        cell
        for cell in cells
        if _LETTER.search(cell)
        and not (_IDENTIFIER.fullmatch(cell[:200]) or _PART_OF_SPEECH.fullmatch(cell))
        and not _PINYIN.search(cell)
    ]
    varied = len(cells) < 5 or len(set(words)) > max(1, len(cells) / 10)
    return len(words) > len(cells) / 2 and varied and not _holds_codes(cells)
