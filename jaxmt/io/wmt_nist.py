"""Test sets in WMT's XML and in NIST's SGML or XML: sources, references and system outputs."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from jaxmt.errors import UserError
from jaxmt.io.formats import TEST_SET, format_of_text
from jaxmt.io.tables import one_line
from jaxmt.io.xml import legal_xml, root_of

_NIST_KINDS = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
_NIST_TAG = re.compile(r"<(/?)(srcset|refset|tstset|doc|seg)(\s[^<>]*)?/?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*("[^"]*"|'[^']*'|[^\s"']+)""")
# SGML files also hold bare ampersands, and `&copy=1` in an address is no entity.
_ENTITY = re.compile(r"&#?\w+;")


class Segment(NamedTuple):
    document: str
    id: str

    def __str__(self) -> str:
        return f"segment {self.id} of document {self.document}"


Texts = dict[Segment, str]


@dataclass
class Markup:
    """One file's texts. Translations are listed by their translator or system."""

    sources: Texts = field(default_factory=dict)
    references: dict[str, Texts] = field(default_factory=dict)
    hypotheses: dict[str, Texts] = field(default_factory=dict)

    def referenced(self) -> list[Segment]:
        """The segments that have a reference, in the file's order. WMT's test suites have none."""
        covered = {segment: None for texts in self.references.values() for segment in texts}
        return [segment for segment in self.sources | covered if segment in covered]

    def reference_lines(self, segments: Sequence[Segment]) -> list[list[str]]:
        """A list of lines for each translator, blank where one skipped a segment."""
        return [[texts.get(each, "") for each in segments] for texts in self.references.values()]


def parse_markup(lines: Sequence[str], path: Path | str) -> Markup | None:
    """The test set that a file's lines hold, or None if they are plain text."""
    text = "\n".join(lines).lstrip()
    if (name := format_of_text(text, path)) != TEST_SET:
        if text.startswith("<?xml"):
            raise UserError(f"{path} is {name}, but neither a WMT <dataset> nor a NIST <mteval>.")
        return None
    entries = (_wmt_entries if root_of(text, path) == "dataset" else _nist_entries)(text, path)

    markup = Markup()
    for kind, author, segment, content in entries:
        by_author = markup.references if kind == "ref" else markup.hypotheses
        texts = markup.sources if kind == "src" else by_author.setdefault(author, {})
        if segment in texts:
            raise UserError(f"{path} holds {segment} twice{f' for {author}' if author else ''}.")
        texts[segment] = one_line(content)
    return markup


class _Entry(NamedTuple):
    kind: str  # src, ref or hyp
    author: str
    segment: Segment
    text: str


def _wmt_entries(text: str, path: Path | str) -> Iterator[_Entry]:
    try:
        dataset = ElementTree.fromstringlist([*legal_xml([text], path)])
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not well-formed XML: {error}.") from error
    languages = {part.get("lang", "").lower() for part in dataset.iter("ref")} - {""}
    if len(languages) > 1:
        raise UserError(f"{path} mixes references in {' and '.join(sorted(languages))}.")
    for number, document in enumerate(dataset.iter("doc"), 1):
        for part in document:
            if part.tag in _NIST_KINDS.values():
                author = part.get("translator") or part.get("system") or ""
                for position, element in enumerate(part.iter("seg"), 1):
                    segment = Segment(
                        document.get("id", str(number)), element.get("id", str(position))
                    )
                    yield _Entry(part.tag, author, segment, "".join(element.itertext()))


def _nist_entries(text: str, path: Path | str) -> Iterator[_Entry]:
    """Scan NIST's SGML, which is not XML: tags vary in case, and `&` and `<` go unescaped."""
    kind, set_author, author, document, position = "", "", "", "", 0
    opened: list[re.Match[str]] = []
    for tag in _NIST_TAG.finditer(text):
        name = tag[2].lower()
        if tag[1] or tag[0].endswith("/>"):
            start = tag if not tag[1] else opened.pop() if opened else None
            if start is None or start[2].lower() != name:
                raise _unbalanced(start or tag, path)
            if name == "seg":
                position += 1
                segment = Segment(document, _attributes(start).get("id", str(position)))
                content = _unescape(text[start.end() : tag.start()])
                # Some files are bare documents, of which only translations name an author.
                yield _Entry(kind or ("ref" if author else "src"), author, segment, content)
            continue
        if opened and opened[-1][2].lower() in ("seg", name):
            raise _unbalanced(opened[-1], path)
        opened.append(tag)
        attributes = _attributes(tag)
        if name in _NIST_KINDS:
            kind = _NIST_KINDS[name]
            set_author = attributes.get("refid") or attributes.get("sysid", "")
        elif name == "doc":
            document, position = attributes.get("docid", ""), 0
            author = attributes.get("sysid", set_author)
    if opened:
        raise _unbalanced(opened[-1], path)


def _attributes(tag: re.Match[str]) -> dict[str, str]:
    pairs = _ATTRIBUTE.findall((tag[3] or "").removesuffix("/"))
    return {name.lower(): _unescape(value.strip("\"'")) for name, value in pairs}


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _unbalanced(tag: re.Match[str], path: Path | str) -> UserError:
    line = tag.string.count("\n", 0, tag.start()) + 1
    return UserError(f"{path}, line {line}, has a <{tag[1]}{tag[2]}> that lacks its pair.")
