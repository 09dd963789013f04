"""What the XML formats share: finding a file's root, and streaming its elements."""

import html
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from jaxmt.console import notice_once
from jaxmt.errors import UserError
from jaxmt.io.files import MAX_LINE_CHARACTERS, iter_text
from jaxmt.io.tables import one_line

_PROLOG = r"[\s\ufeff]*(?:<!--.*?-->\s*|<[?!][^>]*>\s*)*+"
# NIST's bare documents have a docid, without which <doc> is a word that a line may begin with.
_ROOT = re.compile(rf"{_PROLOG}<(?!doc\b(?![^>]*docid))([\w:-]+)[\s/>]", re.DOTALL | re.IGNORECASE)
_FORBIDDEN = re.compile(
    r"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:x0*(?i:[0-8bcef]|1[\da-f])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)
_MAX_RECORD_CHARACTERS = 10 * MAX_LINE_CHARACTERS


def root_of(text: str, path: Path | str) -> str:
    """The name of the tag that a text opens with, in lower case, or "" if it has none."""
    if text.lstrip("\ufeff \t\r\n").startswith(("<?", "<!")) and "<!ENTITY" in text:
        raise _entities_refused(path)
    root = _ROOT.match(text)
    return root[1].lower() if root else ""


def text_of(element: Element | None) -> str:
    return "" if element is None else one_line("".join(element.itertext()))


def language_of(element: Element) -> str:
    return element.get("xml:lang") or element.get("lang") or ""


def legal_xml(pieces: Iterable[str], path: Path | str) -> Iterator[str]:
    """A file's text without the control characters that XML forbids, but that tools export."""
    held, dropped = "", 0
    for piece in chain(pieces, [""]):
        text = held + piece
        # A reference such as &#11; may straddle two pieces.
        cut = text.rfind("&", max(len(text) - 12, 0)) if piece else -1
        text, held = (text[:cut], text[cut:]) if cut >= 0 else (text, "")
        text, count = _FORBIDDEN.subn("", text)
        dropped += count
        yield text
    if dropped:
        notice_once(
            f"{path} has {dropped:,} control characters that XML forbids; they are dropped."
        )


def iter_elements(
    path: Path, tags: Container[str], encoding: str | None
) -> Iterator[tuple[int, Element]]:
    """Each element named in `tags` with its line, and never more than a few of them in memory."""
    parser = expat.ParserCreate()
    ready: list[tuple[int, Element]] = []
    opened: list[tuple[int, TreeBuilder]] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if name in tags and not opened:
            opened.append((parser.CurrentLineNumber, TreeBuilder()))
        if opened:
            opened[0][1].start(name, attributes)

    def end(name: str) -> None:
        if opened:
            element = opened[0][1].end(name)
            if name in tags:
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
        for index, text in enumerate(legal_xml(iter_text(path, encoding), path)):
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
