"""gettext's catalogues and templates. Empty entries are filled and marked as fuzzy."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import polib

from jaxmt.errors import UserError
from jaxmt.io.documents import restructured_text
from jaxmt.io.documents.accelerators import Accelerator, markers_in, take_accelerator
from jaxmt.io.documents.document import (
    Document,
    Edit,
    Pieces,
    Segment,
    Splicer,
    Translations,
    with_markup,
)
from jaxmt.io.documents.placeholders import keeps_placeholders
from jaxmt.text.script import primary_code

_STRING = r'"(?:[^"\\]|\\[abfnrtvx0-7"\\])*+"'
_STRING_LINE = re.compile(
    rf"(msgctxt|msgid_plural|msgid|msgstr\[\d\]|msgstr|)((?:\s*{_STRING})+)(\s*#.*)?"
)
_MAY_FOLLOW = {
    "msgctxt": {"", "msgstr", "msgstr[]"},
    "msgid": {"", "msgstr", "msgstr[]", "msgctxt"},
    "msgid_plural": {"msgid"},
    "msgstr": {"msgid"},
    "msgstr[]": {"msgid_plural", "msgstr[]"},
}
_BYTE_ESCAPES = re.compile(r"\\\\|((?:\\(?:a|[0-3]?[0-7]{1,2}|x[0-9A-Fa-f]{2}))+)")
# Messages that a program reads, such as GTK's default:LTR, and that no model can fill in.
_NOT_PROSE = re.compile(r"translator[-_]credits|[a-z]+(?::\w+)+")
_ONE_FORM_LANGUAGES = {"zh", "ja", "ko", "vi", "th", "id"}


class _Place(NamedTuple):
    """Where an entry lies, in line numbers."""

    first: int  # of msgctxt or msgid
    msgstr: int
    last: int


class _Form(NamedTuple):
    """An empty msgstr."""

    segment: Segment
    accelerator: Accelerator | None


def read_catalogue(text: str, name: str) -> polib.POFile:
    """A PO file's entries and header, or an error that names the damaged line."""
    return _parse(Document.line_end.split(text), name)[0]


class Catalogue(Document):
    def parse(self) -> None:
        self._lines = self.line_end.split(self.text)
        catalogue, places = _parse(self._lines, self.name)
        entries = [entry for entry in catalogue if not entry.obsolete]
        starts = [place.first for place in places]
        placed = {places[bisect_left(starts, entry.linenum)]: entry for entry in entries}
        self._header = next((place for place in places if place not in placed), None)
        self._metadata = catalogue.metadata
        self.declared_targets = {*filter(None, [self._metadata.get("Language")])}
        self._markers = markers_in(entry.msgid for entry in entries)
        if self._metadata.get("X-Accelerator-Marker") in ("_", "&"):
            self._markers = {self._metadata["X-Accelerator-Marker"]}

        self._new_metadata = self._completed_metadata()
        self._forms: dict[_Place, list[_Form | str]] = {}
        seen = set()
        for place, entry in placed.items():
            if (entry.msgctxt, entry.msgid) in seen:
                raise self.damaged(
                    place.first, "repeats an earlier message; merge them with msguniq"
                )
            seen.add((entry.msgctxt, entry.msgid))
            forms = list(self._forms_of(entry, place))
            if empty := [form.segment for form in forms if isinstance(form, _Form)]:
                self._forms[place] = forms
                self.segments += empty

    def render(self, translations: Translations) -> str:
        edits = []
        if self._new_metadata != self._metadata:
            header = "".join(f"{key}: {value}\n" for key, value in self._new_metadata.items())
            entry = polib.POEntry(msgstr=header)
            if self._header:
                edits.append(self._msgstr_edit(self._header, entry))
            else:
                edits.append(Edit(0, 0, [f"{entry}\n".replace("\n", self.newline)]))
        for place, forms in self._forms.items():
            texts = [_written(form, translations) for form in forms]
            if self._lines[place.msgstr - 1].lstrip().startswith("msgstr["):
                entry = polib.POEntry(msgstr_plural=dict(enumerate(texts)))
            else:
                entry = polib.POEntry(msgstr=texts[0])
            edits.append(self._msgstr_edit(place, entry))
            if any(isinstance(form, _Form) and form.segment in translations for form in forms):
                edits += self._fuzzy_edits(place)
        return Splicer(self.text, edits).whole()

    def declared_as_utf8(self, text: str) -> str:
        # A template's CHARSET is left for `render` to fill.
        return re.sub(
            r'(?im)^("Content-Type:.*charset=)(?!utf-8|CHARSET)[\w-]+', r"\1UTF-8", text, count=1
        )

    def _completed_metadata(self) -> dict[str, str]:
        """The header, with what a template leaves open filled in. The output is always UTF-8."""
        metadata, target = dict(self._metadata), self.languages.target
        if not re.search(r"(?i)charset=utf-8", metadata.get("Content-Type", "")):
            metadata["Content-Type"] = "text/plain; charset=UTF-8"
        if target and not metadata.get("Language"):
            metadata["Language"] = target
        has_plurals = any(line.lstrip().startswith("msgid_plural") for line in self._lines)
        is_open = not re.search(r"nplurals *= *[1-9]", metadata.get("Plural-Forms", ""))
        if is_open and (has_plurals or "Plural-Forms" in metadata):
            one_form = primary_code(metadata.get("Language", "")) in _ONE_FORM_LANGUAGES
            metadata["Plural-Forms"] = (
                "nplurals=1; plural=0;" if one_form else "nplurals=2; plural=(n != 1);"
            )
        return metadata

    def _forms_of(self, entry: polib.POEntry, place: _Place) -> Iterator[_Form | str]:
        """Each msgstr of the entry: its translation if it has one, or else what to translate."""
        sources, existing = [entry.msgid], {0: entry.msgstr}
        if entry.msgid_plural:
            count = int(re.findall(r"nplurals *= *(\d)", self._new_metadata["Plural-Forms"])[0])
            sources = [entry.msgid] * (count > 1) + [entry.msgid_plural] * max(1, count - 1)
            existing = entry.msgstr_plural
        formats = [flag[:-7] for flag in entry.flags if re.fullmatch(r"(?!no-).*-format", flag)]
        from_sphinx = any(path.endswith(".rst") for path, _ in entry.occurrences)
        for index, source in enumerate(sources):
            if existing.get(index) or not source or _NOT_PROSE.fullmatch(source):
                yield existing.get(index, "")
            elif from_sphinx:
                yield _Form(restructured_text.segment(place.first, source), None)
            else:
                label, accelerator = take_accelerator(source, self._markers)
                accepts = partial(_is_sound, label, formats)
                yield _Form(Segment(place.first, [label], accepts), accelerator)

    def _msgstr_edit(self, place: _Place, entry: polib.POEntry) -> Edit:
        text = str(entry).removeprefix('msgid ""\n').removesuffix("\n")
        strings = _STRING_LINE.search(self._lines[place.last - 1])  # which a comment may follow
        end = self.line_starts[place.last - 1] + (strings.end(2) if strings else 0)
        return Edit(self.line_starts[place.msgstr - 1], end, [text.replace("\n", self.newline)])

    def _fuzzy_edits(self, place: _Place) -> list[Edit]:
        """Add the flag to the entry's line of flags, or as such a line where gettext puts it."""
        new = index = place.first - 1
        while index and (line := self._lines[index - 1].strip())[:1] in ("#", ""):
            index -= 1
            if line.startswith("#~"):
                break
            if line.startswith("#,"):
                at = self.line_starts[index] + self._lines[index].index(",")
                return [] if "fuzzy" in line else [Edit(at, at, [", fuzzy"])]
            if line.startswith("#|"):
                new = index
        return [Edit(self.line_starts[new], self.line_starts[new], [f"#, fuzzy{self.newline}"])]


def _is_sound(source: str, formats: list[str], translation: Pieces) -> bool:
    return keeps_placeholders(source, with_markup(translation), formats)


def _written(form: _Form | str, translations: Translations) -> str:
    if isinstance(form, str):
        return form
    if (pieces := translations.get(form.segment)) is None:
        return ""
    text = restructured_text.written(pieces)
    return form.accelerator.put_in(text) if form.accelerator else text


class _Lines(str):
    """Text that polib takes for neither a path nor more lines than it has line feeds."""

    def splitlines(self, keepends: bool = False) -> list[str]:
        return self.split("\n")


def _parse(lines: list[str], name: str) -> tuple[polib.POFile, list[_Place]]:
    """polib's entries, and their places.

    polib reads a truncated string or entry without complaint, and refuses some valid comments, so
    each line is checked and put in the usual form first.
    """
    places: list[_Place] = []
    usual, previous, first = [], "", 0

    def damaged(number: int, cause: str) -> UserError:
        return UserError(f"{name}, line {number}, is not valid PO: {cause}.")

    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith(("#", "domain ")):
            usual.append(f"{line[:2]} {line[2:]}" if line.startswith(("#,", "#:")) else "")
            continue
        if not (found := _STRING_LINE.fullmatch(line)) or not (found[1] or previous):
            raise damaged(number, "it needs a keyword, or a whole string in quotation marks")
        string = "".join(part[1:-1] for part in re.findall(_STRING, found[2]))
        usual.append(f'{found[1]} "{_BYTE_ESCAPES.sub(_unescaped, string)}"')
        if keyword := re.sub(r"\d", "", found[1]):
            if previous not in _MAY_FOLLOW[keyword]:
                raise damaged(number, f"{found[1]} cannot follow {previous or 'the start'}")
            if keyword in ("msgctxt", "msgid") and previous != "msgctxt":
                first = number
            elif keyword.startswith("msgstr") and keyword != previous:
                places.append(_Place(first, number, number))
            previous = keyword
        if previous.startswith("msgstr"):
            places[-1] = places[-1]._replace(last=number)
    if previous and not previous.startswith("msgstr"):
        raise damaged(first, "the last message has no msgstr")
    # polib drops the last entry if a comment follows it.
    del usual[places[-1].last if places else 0 :]
    try:
        return polib.pofile(_Lines("\n".join([*usual, ""])), encoding="utf-8"), places
    except OSError as error:
        number = int(re.findall(r"line (\d+)", str(error))[-1])
        raise damaged(number, "it is out of place") from error


def _unescaped(escapes: re.Match[str]) -> str:
    """C's bell, octal and hexadecimal escapes, which polib would take for plain text."""
    if not escapes[1]:
        return escapes[0]
    as_latin_1 = escapes[1].encode().decode("unicode_escape")
    try:
        return polib.escape(as_latin_1.encode("latin-1").decode())
    except UnicodeDecodeError:
        return polib.escape(as_latin_1)
