"""XLIFF 1.x and 2.x. Missing targets are filled and marked for review."""

import html
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from jaxmt.io.documents.document import (
    CLOSES,
    OPENS,
    STANDS_ALONE,
    Code,
    Document,
    Edit,
    Languages,
    Piece,
    Pieces,
    Segment,
    Splicer,
    Translations,
    escaped,
    pieces_between,
    plain_text,
    trimmed,
)
from jaxmt.io.documents.placeholders import keeps_placeholders
from jaxmt.io.documents.tags import tagged, tags_for
from jaxmt.io.documents.xml_tree import (
    Node,
    character_data,
    declared_as_utf8,
    parse_xml,
    with_attributes,
)
from jaxmt.text.script import primary_code

_WRAPPERS = {"g", "mrk", "pc"}
_HALVES = dict.fromkeys(["bpt", "bx", "sc", "sm"], OPENS) | dict.fromkeys(
    ["ept", "ex", "ec", "em", "it"], CLOSES
)
_UNSTARTED = {"new", "needs-translation", "initial"}
_INDENTED_BREAK = re.compile(r"[ \t]*\n[ \t][ \t\n]*")
_FOR_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_FOR_REVIEW_2 = {"state": "translated", "subState": "jaxmt:needs-review"}


class Pair(NamedTuple):
    """A unit's two sides, with the tags that a model would be given for their inline codes."""

    line: int
    source: str
    target: str  # "" if it has none
    needs_review: bool
    languages: Languages  # as the file names them


class _Unit(NamedTuple):
    node: Node  # a <trans-unit>, or in version 2 a <segment>
    source: Node  # <seg-source> if there is one, since the target must then mirror it
    target: Node | None

    @property
    def state(self) -> str:
        holder = self.node if self.node.tag == "segment" else self.target
        return holder.attributes.get("state", "") if holder else ""


class Xliff(Document):
    def parse(self) -> None:
        self._root = parse_xml(self.text, self.name)
        if self._root.tag != "xliff":
            line = self.line_at(self._root.start)
            raise self.damaged(line, f"opens with <{self._root.name}>, so it is not XLIFF")
        self._units = list(map(self._unit, self._root.descendants("trans-unit", "segment")))
        self._ranges: dict[Segment, tuple[int, int]] = {}
        self._unfilled: list[tuple[_Unit, list[Segment]]] = []
        for unit in self._units:
            if unit.node.inherited("translate") != "no" and not self._is_filled(unit):
                marked = [mark for mark in unit.source.descendants("mrk") if _is_segment(mark)]
                segments = list(map(self._segment, marked or [unit.source]))
                self._unfilled.append((unit, segments))
                self.segments += segments
                self.declared_targets |= {*filter(None, [_languages(unit.node).target])}

    def render(self, translations: Translations) -> str:
        escape = partial(html.escape, quote=False)
        sources = Splicer(
            self.text,
            (
                Edit(*self._ranges[segment], escaped(pieces, escape))
                for segment, pieces in translations.items()
                if pieces != segment.pieces
            ),
        )
        edits = list(self._language_edits())
        for unit, segments in self._unfilled:
            if all(segment in translations for segment in segments):
                content = sources.between(unit.source.inner_start, unit.source.inner_end)
                edits += self._target_edits(unit, content)
        return Splicer(self.text, edits).whole()

    def declared_as_utf8(self, text: str) -> str:
        return declared_as_utf8(text)

    def pairs(self) -> Iterator[Pair]:
        """Every unit that may be translated, for use as a corpus or a translation memory."""
        for unit in self._units:
            if unit.node.inherited("translate") == "no":
                continue
            target = unit.target if self._is_filled(unit) else None
            source, target_pieces = (
                self._pieces(unit.source),
                self._pieces(target) if target else [],
            )
            tags = {(code.name, code.nesting): tag for code, tag in tags_for(source).items()}
            written = (
                piece if isinstance(piece, str) else tags.get((piece.name, piece.nesting), "")
                for piece in target_pieces
            )
            state = f"{unit.state} {unit.node.attributes.get('subState', '')}"
            line, languages = self.line_at(unit.node.start), _languages(unit.node)
            yield Pair(line, tagged(source), "".join(written), "needs-" in state, languages)

    def _unit(self, node: Node) -> _Unit:
        if not (source := node.child("seg-source") or node.child("source")):
            raise self.damaged(self.line_at(node.start), f"has a <{node.name}> with no <source>")
        return _Unit(node, source, node.child("target"))

    def _is_filled(self, unit: _Unit) -> bool:
        """Tools often export a copy of the source as a target, and mark it as not yet begun."""
        if not unit.target:
            return False
        target, source = (
            character_data(
                re.sub(r"<(?![!?])[^<>]*>", "", self.text[node.start : node.end])
            ).strip()
            for node in (unit.target, unit.source)
        )
        if not source:
            return unit.target.inner_start < unit.target.inner_end
        return bool(target) and not (unit.state in _UNSTARTED and target == source)

    def _segment(self, node: Node) -> Segment:
        pieces = self._pieces(node)
        segment = Segment(self.line_at(node.start), pieces, partial(_is_sound, pieces))
        self._ranges[segment] = trimmed(self.text, node.inner_start, node.inner_end)
        return segment

    def _pieces(self, node: Node) -> list[Piece]:
        def unescape(markup: str) -> str:
            text = character_data(markup)
            return text if keeps_space else _INDENTED_BREAK.sub(" ", text)

        keeps_space = node.inherited("xml:space") == "preserve"
        start, end = trimmed(self.text, node.inner_start, node.inner_end)
        return pieces_between(self.text, start, end, self._codes(node), unescape)

    def _codes(self, parent: Node) -> Iterator[Code]:
        """The inline codes in an element. Text that must not be translated is part of a code."""
        hidden: Node | None = None  # an <sm translate="no"/> whose <em/> is still to come
        for node in parent.children:
            get = node.attributes.get
            name = get("rid") or get("startRef") or get("id") or get("mid") or ""
            protected = get("translate") == "no" or get("mtype") == "protected"
            if hidden:
                if node.tag == "em" and name == hidden.attributes.get("id"):
                    yield Code(self.text[hidden.start : node.end], hidden.start, name=name)
                    hidden = None
            elif node.tag == "sm" and protected:
                hidden = node
            elif node.tag in _WRAPPERS and not protected and node.inner_end < node.end:
                name = f"{node.tag} {name}"
                yield Code(self.text[node.start : node.inner_start], node.start, OPENS, name)
                yield from self._codes(node)
                yield Code(self.text[node.inner_end : node.end], node.inner_end, CLOSES, name)
            else:
                nesting = _HALVES.get(node.tag, STANDS_ALONE)
                yield Code(self.text[node.start : node.end], node.start, nesting, name)
        if hidden:
            yield Code(self.text[hidden.start : parent.inner_end].rstrip(), hidden.start, OPENS)

    def _target_edits(self, unit: _Unit, content: str) -> Iterator[Edit]:
        node, source, target = unit
        name = source.name.removesuffix(source.tag) + "target"
        attributes: dict[str, str] = {}
        if node.tag == "segment":
            yield self._attribute_edit(node, _FOR_REVIEW_2)
        else:
            attributes |= _FOR_REVIEW_1
            declared, written = _languages(node).target, self.languages.target
            if declared and written and primary_code(declared) != primary_code(written):
                attributes["xml:lang"] = written
            if node.attributes.get("approved") == "yes":
                yield self._attribute_edit(node, {"approved": "no"})
        if "xml:space" in source.attributes and node.tag == "segment":
            attributes["xml:space"] = source.attributes["xml:space"]

        old_tag = self.text[target.start : target.inner_start] if target else f"<{name}>"
        start_tag = with_attributes(re.sub(r"\s*/>\Z", ">", old_tag), attributes)
        element = f"{start_tag}{content}</{name}>"
        if target:
            yield Edit(target.start, target.end, [element])
        else:
            before = self.text[node.inner_start : source.start]
            yield Edit(source.end, source.end, [before[len(before.rstrip()) :], element])

    def _language_edits(self) -> Iterator[Edit]:
        """Name the target language where the file does not. Version 2 requires it."""
        version_2 = "srcLang" in self._root.attributes
        attribute = "trgLang" if version_2 else "target-language"
        for node in [self._root] if version_2 else self._root.descendants("file"):
            if not node.attributes.get(attribute):
                yield self._attribute_edit(node, {attribute: self.languages.target or "und"})

    def _attribute_edit(self, node: Node, values: dict[str, str]) -> Edit:
        start_tag = with_attributes(self.text[node.start : node.inner_start], values)
        return Edit(node.start, node.inner_start, [start_tag])


def _is_segment(mark: Node) -> bool:
    return mark.attributes.get("mtype") == "seg"


def _is_sound(source: Pieces, translation: Pieces) -> bool:
    return keeps_placeholders(plain_text(source), plain_text(translation))


def _languages(node: Node) -> Languages:
    return Languages(
        node.inherited("source-language") or node.inherited("srcLang"),
        node.inherited("target-language") or node.inherited("trgLang"),
    )
