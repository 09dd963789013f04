"""The finished translations in localisation files: PO, MO and XLIFF, singly or by the folder."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import polib

from jaxmt.errors import UserError, cause_of
from jaxmt.io.documents.accelerators import markers_in, take_accelerator
from jaxmt.io.documents.document import Languages
from jaxmt.io.documents.po import read_catalogue
from jaxmt.io.documents.xliff import Xliff
from jaxmt.io.files import iter_text, read_bytes
from jaxmt.io.formats import catalogues_in, format_of
from jaxmt.io.languages import in_languages, in_script_of
from jaxmt.io.tables import Row
from jaxmt.text.script import is_chinese, primary_code

_LANGUAGE_HEADER = re.compile(rb'[\n"]Language: ([a-z]{2,3})(?![a-z])')
_LANGUAGE_KEYS = ("X-Source-Language", "Language")

Unit = tuple[int, dict[str, str]]  # a line, and its texts by language code


def catalogue_rows(path: Path, source: str, target: str, encoding: str | None) -> Iterator[Row]:
    """Each message's source and target, with its line breaks. Fuzzy ones are left out.

    An MO file has no lines, so its messages are counted, and so are those of a folder.
    """
    files = [file for file in catalogues_in(path) if _may_hold(file, source, target)]
    units = [
        unit for file in (files if path.is_dir() else [path]) for unit in _units(file, encoding)
    ]
    if path.is_dir():
        units = [(number, texts) for number, (_, texts) in enumerate(units, 1)]
    # Of a folder with zh_CN and zh_TW, plain `zh` takes only the first.
    codes = {code for _, texts in units for code in texts}
    wanted = {
        code
        for language in (source, target)
        for code in in_script_of(
            language, [c for c in codes if primary_code(c) == primary_code(language)]
        )
    }
    units = [unit for unit in units if unit[1].keys() <= wanted] or units
    return (row for row in in_languages(units, source, target, path) if all(row.cells))


def _may_hold(path: Path, *languages: str) -> bool:
    """Whether a header names no other language. Parsing a hundred of those would take minutes."""
    header = _LANGUAGE_HEADER.search(read_bytes(path))
    return not header or primary_code(header[1].decode()) in map(primary_code, languages)


def _units(path: Path, encoding: str | None) -> Iterator[Unit]:
    kind = format_of(path, encoding)
    if kind == "MO":
        return _messages(_read_mo(path))
    text = "".join(iter_text(path, encoding)).removeprefix("\ufeff")
    if kind == "PO":
        return _messages(read_catalogue(text, str(path)))
    pairs = Xliff(text, str(path), Languages("", "")).pairs()
    finished = [(p.line, p.source, p.target, p.languages) for p in pairs if not p.needs_review]
    return _labelled(finished)


def _read_mo(path: Path) -> polib.MOFile:
    try:
        return polib.mofile(read_bytes(path))
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise UserError(f"Cannot read {path} as MO: {cause_of(error)}.") from error


def _messages(catalogue: polib.POFile | polib.MOFile) -> Iterator[Unit]:
    """A catalogue's messages, without their accelerators, as a translator is given them."""
    languages = Languages(*(catalogue.metadata.get(key, "") for key in _LANGUAGE_KEYS))
    markers = markers_in(entry.msgid for entry in catalogue)
    pairs = []
    for number, entry in enumerate(catalogue, 1):
        if "fuzzy" in entry.flags or entry.msgid.replace("_", "-") == "translator-credits":
            continue
        forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        for texts in (entry.msgid, forms[0]), (entry.msgid_plural, forms[-1]):
            original, translation = (take_accelerator(text or "", markers)[0] for text in texts)
            pairs.append((getattr(entry, "linenum", number), original, translation, languages))
    return _labelled(pairs)


def _labelled(pairs: list[tuple[int, str, str, Languages]]) -> Iterator[Unit]:
    """The translated pairs by language. One that the file leaves out is Chinese or English."""
    pairs = [pair for pair in pairs if pair[1].strip() and pair[2].strip()]
    sides = [pair[1] for pair in pairs], [pair[2] for pair in pairs]
    guesses = ["zh" if is_chinese(side) else "en" for side in sides]
    for line, original, translation, (source, target) in pairs:
        yield line, {source or guesses[0]: original, target or guesses[1]: translation}
