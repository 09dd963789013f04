"""Finding the prose in HTML, which Markdown may hold too."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from typing import NamedTuple

from jaxmt.io.documents.document import (
    CLOSES,
    OPENS,
    STANDS_ALONE,
    Code,
    Document,
    Edit,
    Piece,
    Pieces,
    Segment,
    Splicer,
    Translations,
    escaped,
    has_letters,
    pieces_between,
    plain_text,
    trimmed,
)
from jaxmt.io.documents.templates import TEMPLATE, is_value, without_templates
from jaxmt.text.script import HAN


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BLOCKS = _names(
    "address article aside audio blockquote body br button canvas caption center col colgroup "
    "datalist dd details dialog dir div dl dt fieldset figcaption figure footer form frame "
    "frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe legend li link main menu meta "
    "nav noscript object ol optgroup option p pre script search section select style summary "
    "table tbody td template textarea tfoot th thead title tr ul video xmp"
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_INLINE_CODE = _names("code kbd samp tt var")
_NOT_PROSE = _INLINE_CODE | _names("iframe math pre rp rt script style svg textarea xmp")
# The open elements that a start tag ends, since their end tags may be left out.
_ENDS = {
    **{name: _names("p") for name in _BLOCKS - _names("br button select textarea script video")},
    "li": _names("p li"),
    "option": _names("option"),
    **dict.fromkeys(["dt", "dd"], _names("p dt dd")),
    **dict.fromkeys(["td", "th"], _names("p td th")),
    "tr": _names("p td th tr"),
}
_PROSE_ATTRIBUTES = _names("alt title placeholder aria-label")
_PROSE_METADATA = re.compile(r"(?i)(og:|twitter:)?(description|title)")
ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_SPACE = re.compile(r"[ \t\r\n\f]+")
_BREAK_IN_CHINESE = re.compile(rf"(?<=[{HAN}，。；：、])[ \t\r]*\n\s*(?=[{HAN}])")


class Syntax(NamedTuple):
    """How text is written at some place in a document."""

    unescape: Callable[[str], str]
    write: Callable[[Pieces], list[Piece]]
    same_structure: Callable[[Pieces, Pieces], bool] = lambda source, translation: True


class Event(NamedTuple):
    """A start or end tag, or with no name a comment or the like."""

    start: int
    end: int
    name: str = ""
    nesting: int = STANDS_ALONE
    attributes: dict[str, str] = {}  # noqa: RUF012


class _Element(NamedTuple):
    name: str
    is_prose: bool


def _escape(text: str, quote: bool = False) -> str:
    return re.sub(r"\{(?=[{%#]|\Z)", "&#123;", html.escape(text, quote))


HTML_TEXT = Syntax(html.unescape, lambda pieces: escaped(pieces, _escape))
_QUOTED = Syntax(html.unescape, lambda pieces: escaped(pieces, lambda text: _escape(text, True)))
_UNQUOTED = Syntax(html.unescape, lambda pieces: ['"', *_QUOTED.write(pieces), '"'])


class Tokenizer(HTMLParser):
    """The markup in `text[start:end]`, with its places. All else is character data."""

    def __init__(self, text: str, start: int, end: int) -> None:
        super().__init__()
        text = without_templates(text[start:end])
        self._origins = [start, *(start + at.end() for at in re.finditer("\n", text))]
        self._marks: list[Event | int] = []  # an integer is where character data begins
        self.feed(text)
        self.stopped_at = end - len(self.rawdata)  # before `end` if something is left unfinished

    def events(self) -> Iterator[Event]:
        starts = [mark if isinstance(mark, int) else mark.start for mark in self._marks]
        for mark, end in zip(self._marks, [*starts[1:], self.stopped_at], strict=False):
            if isinstance(mark, Event):
                yield mark._replace(end=end)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag, STANDS_ALONE if tag in _VOID else OPENS, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(tag, STANDS_ALONE, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add(tag, CLOSES, [])

    def handle_comment(self, data: str) -> None:
        self._add("", STANDS_ALONE, [])

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def handle_data(self, data: str) -> None:
        self._marks.append(self._offset())

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Read `<![...>` as a comment, as browsers do. Older Pythons raise on most."""
        return self.parse_bogus_comment(i)

    def _add(self, name: str, nesting: int, attributes: list[tuple[str, str | None]]) -> None:
        values = {key: value or "" for key, value in attributes}
        self._marks.append(Event(self._offset(), 0, name, nesting, values))

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._origins[line - 1] + column


class MarkupDocument(Document):
    """A document whose prose is replaced where it stands."""

    def parse(self) -> None:
        self.content = self.text  # a subclass may blank out what stands between a block's lines
        self.open_elements = [_Element("", True)]
        self._open_names: Counter[str] = Counter()
        self._places: dict[Segment, tuple[int, int, Syntax]] = {}

    def render(self, translations: Translations) -> str:
        return Splicer(self.text, self.edits(translations)).whole()

    def edits(self, translations: Translations) -> Iterator[Edit]:
        for segment, pieces in translations.items():
            if pieces != segment.pieces:
                start, end, syntax = self._places[segment]
                yield Edit(start, end, syntax.write(pieces))

    def code(self, start: int, end: int, nesting: int = STANDS_ALONE, name: str = "") -> Code:
        return Code(self.text[start:end], start, nesting, name)

    def add_prose(self, start: int, end: int, codes: list[Code], syntax: Syntax) -> None:
        """Make a segment of the range, if it has words."""

        def unescape(text: str) -> str:
            return syntax.unescape(_SPACE.sub(" ", _BREAK_IN_CHINESE.sub("", text)))

        start, end = trimmed(self.content, start, end)
        pieces = pieces_between(
            self.content, start, end, self._with_templates(start, end, codes), unescape
        )
        if has_letters(plain_text(pieces)):
            segment = Segment(
                self.line_at(start), pieces, lambda found: syntax.same_structure(pieces, found)
            )
            self.segments.append(segment)
            self._places[segment] = start, end, syntax

    def add_block(self, start: int, end: int, marks: list[Event | Code], syntax: Syntax) -> None:
        """Make segments of the prose among some tags and codes. Block-level tags separate them."""
        codes: list[Code] = []
        hidden_from: int | None = None  # where an inline element that is not prose began

        def end_segment(at: int, in_prose: bool) -> None:
            if (stop := at if in_prose else hidden_from) is not None:
                self.add_prose(start, stop, codes, syntax)

        for mark in marks:
            was_prose = self.open_elements[-1].is_prose
            if isinstance(mark, Code):
                codes += [mark] * was_prose
                continue
            self._follow(mark)
            is_prose = self.open_elements[-1].is_prose
            is_block, resumes = mark.name in _BLOCKS, is_prose and not was_prose
            if resumes and hidden_from is not None and mark.nesting == CLOSES and not is_block:
                codes.append(self.code(hidden_from, mark.end))
                hidden_from = None
            elif is_block or resumes:
                end_segment(mark.start, was_prose)
                start, codes, hidden_from = mark.end, [], None
            elif is_prose:
                codes.append(self.code(mark.start, mark.end, mark.nesting, mark.name))
            elif was_prose:
                hidden_from = mark.start
        end_segment(end, self.open_elements[-1].is_prose)

    def close_elements(self, depth: int) -> None:
        while len(self.open_elements) > depth:
            self._open_names[self.open_elements.pop().name] -= 1

    def _follow(self, tag: Event) -> None:
        """Keep track of the open elements, and take the prose in a start tag's attributes."""
        if tag.nesting == CLOSES:
            before = self._open_names[tag.name]
            while before and self._open_names[tag.name] == before:
                self.close_elements(len(self.open_elements) - 1)
            return
        for depth in range(len(self.open_elements))[::-1]:
            if (name := self.open_elements[depth].name) in _ENDS.get(tag.name, ()):
                self.close_elements(depth)
            elif name not in _INLINE_CODE or tag.name not in _ENDS:  # which may be left unclosed
                break
        get = tag.attributes.get
        choice = "no" if "notranslate" in get("class", "").split() else get("translate", "").lower()
        wanted = {"yes": True, "no": False}.get(choice, self.open_elements[-1].is_prose)
        if wanted and tag.attributes:
            self._add_attributes(tag)
        if tag.nesting == OPENS:
            # An option with no value submits its text, and a browser runs a script's.
            is_data = tag.name == "option" and "value" not in tag.attributes
            is_code = tag.name in _NOT_PROSE and (
                choice != "yes" or tag.name in ("script", "style")
            )
            self.open_elements.append(_Element(tag.name, wanted and not is_data and not is_code))
            self._open_names[tag.name] += 1

    def _add_attributes(self, tag: Event) -> None:
        get, names = tag.attributes.get, _PROSE_ATTRIBUTES
        if tag.name == "meta" and _PROSE_METADATA.fullmatch(get("name") or get("property", "")):
            names |= {"content"}
        elif (
            tag.name == "input" and get("type") in ("submit", "button", "reset") and not get("name")
        ):
            names |= {"value"}
        elif tag.name in ("link", "style"):  # whose title names a style sheet
            return
        markup = without_templates(self.content[tag.start : tag.end])
        for found in ATTRIBUTE.finditer(markup, 1 + len(tag.name)):
            if found[1].lower() in names and found[2] and found[2][0] != "{":
                quoted = found[2][0] in "\"'"
                start, end = tag.start + found.start(2) + quoted, tag.start + found.end(2) - quoted
                self.add_prose(start, end, [], _QUOTED if quoted else _UNQUOTED)

    def _with_templates(self, start: int, end: int, codes: list[Code]) -> Iterator[Code]:
        """The codes, and those for the templates between them."""
        for code in [*codes, None]:
            for found in TEMPLATE.finditer(self.content, start, code.start if code else end):
                yield self.code(*found.span(), STANDS_ALONE if is_value(found[0]) else OPENS)
            if code:
                yield code
                start = code.end
