"""What the XML formats share: finding a file's root, and streaming its elements."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from jaxmt.errors import UserError
from jaxmt.io.files import MAX_LINE_CHARACTERS, iter_text
from jaxmt.io.tables import one_line

_PROLOG = r"[\s\ufeff]*(?:<!--.*?-->\s*|<[?!][^>]*>\s*)*+"
# NIST's bare documents have a docid, without which <doc> is a word that a line may begin with.
_ROOT = re.compile(rf"{_PROLOG}<(?!doc\b(?![^>]*docid))([\w:-]+)[\s/>]", re.DOTALL | re.IGNORECASE)
_MAX_RECORD_CHARACTERS = 10 * MAX_LINE_CHARACTERS


def root_element(path: Path, encoding: str | None = None) -> str:
    """`root_of` a file's beginning. A pipe, which can be read only once, has no root."""
    return root_of(next(iter_text(path, encoding), ""), path) if path.is_file() else ""


def root_of(text: str, path: Path | str) -> str:
    """The name of the tag that a text opens with, in lower case, or "" if it has none."""
    if text.lstrip("\ufeff \t\r\n").startswith(("<?", "<!")) and "<!ENTITY" in text:
        raise _entities_refused(path)
    root = _ROOT.match(text)
    return root[1].lower() if root else ""


def text_of(element: Element | None) -> str:
    # TMX's inline elements hold the original's own tags, so those come back as they were.
    return "" if element is None else one_line("".join(element.itertext()))


def iter_elements(path: Path, tag: str, encoding: str | None) -> Iterator[tuple[int, Element]]:
    """Each element named `tag` with its line, and never more than a few of them in memory."""
    parser = expat.ParserCreate()
    ready: list[tuple[int, Element]] = []
    opened: list[tuple[int, TreeBuilder]] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if name == tag and not opened:
            opened.append((parser.CurrentLineNumber, TreeBuilder()))
        if opened:
            opened[0][1].start(name, attributes)

    def end(name: str) -> None:
        if opened:
            element = opened[0][1].end(name)
            if name == tag:
                ready.append((opened.pop()[0], element))

    def data(text: str) -> None:
        if opened:
            opened[0][1].data(text)

    def refuse_entities(*_: object) -> None:
        raise _entities_refused(path)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = data, refuse_entities
    parser.SkippedEntityHandler = lambda name, _: data(html.unescape(f"&{name};"))
    parser.buffer_text = True
    waited = 0
    try:
        for index, text in enumerate(iter_text(path, encoding)):
            parser.Parse(text if index else text.lstrip("\ufeff \t\r\n"))
            waited = 0 if ready else waited + len(text)
            if waited > _MAX_RECORD_CHARACTERS:
                raise UserError(
                    f"{path}, line {parser.CurrentLineNumber}, has an element of over "
                    f"{_MAX_RECORD_CHARACTERS:,} characters."
                )
            yield from ready
            ready.clear()
        parser.Parse("", True)
        yield from ready
    except expat.ExpatError as error:
        raise UserError(f"{path} is not well-formed XML: {error}.") from error


def _entities_refused(path: Path | str) -> UserError:
    return UserError(f"{path} defines XML entities, which a corpus never needs.")
