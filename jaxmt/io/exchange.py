"""Translation memories in TMX, and name lists in the XML of the NEWS shared task, streamed."""

import html
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from jaxmt.errors import UserError
from jaxmt.io.files import MAX_LINE_CHARACTERS, iter_text
from jaxmt.io.tables import Row, one_line
from jaxmt.text.script import primary_code

NEWS_ROOTS = ("transliterationcorpus", "transliterationtaskresults")

_ROOT = re.compile(r"[\s\ufeff]*(?:<!--.*?-->\s*|<[?!][^>]*>\s*)*+<([\w:-]+)[\s/>]", re.DOTALL)
_DECLARATION = re.compile(r"[\s\ufeff]*<(?:\?xml|!DOCTYPE)", re.IGNORECASE)
_MAX_RECORD_CHARACTERS = 10 * MAX_LINE_CHARACTERS


def root_element(path: Path, encoding: str | None = None) -> str:
    """The name of the tag that a file opens with, in lower case, or "" if it has none."""
    start = "".join(islice(iter_text(path, encoding), 1)) if path.is_file() else ""
    if _DECLARATION.match(start) and "<!ENTITY" in start:
        raise _entities_refused(path)
    root = _ROOT.match(start)
    return root[1].lower() if root else ""


def tmx_rows(path: Path, source: str, target: str, encoding: str | None = None) -> Iterator[Row]:
    """Each unit's source and target. A side that the unit lacks is blank."""
    seen: set[str] = set()
    matched = False
    for line, unit in _records(path, "tu", encoding):
        variants = {
            (variant.get("xml:lang") or variant.get("lang") or ""): _text(variant.find("seg"))
            for variant in unit.iter("tuv")
        }
        seen.update(variants)
        cells = [_variant(variants, language) for language in (source, target)]
        matched |= all(cells)
        yield Row(line, cells)
    if not matched:
        held = f"; its languages are {', '.join(sorted(seen))}" if seen else ""
        raise UserError(f"{path} has no unit in both {source} and {target}{held}.")


def news_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """Each name, then its answers in the order of their IDs."""

    def rank(answer: Element) -> tuple[int, str]:
        number = answer.get("ID", "").strip()
        return len(number), number

    for line, name in _records(path, "Name", encoding):
        answers = sorted(name.iter("TargetName"), key=rank)
        yield Row(line, [_text(each) for each in (name.find("SourceName"), *answers)])


def _variant(variants: dict[str, str], language: str) -> str:
    """The text in `language`. Plain `zh` prefers the mainland's variant to Taiwan's."""

    def distance(code: str) -> tuple[bool, bool]:
        code = code.lower().replace("_", "-")
        return code != language.lower().replace("_", "-"), code[3:5] in (
            "tw",
            "hk",
        ) or "hant" in code

    codes = [code for code in variants if primary_code(code) == primary_code(language)]
    return variants[min(codes, key=distance)] if codes else ""


def _text(element: Element | None) -> str:
    # TMX's inline elements hold the original's own tags, so those come back as they were.
    return "" if element is None else one_line("".join(element.itertext()))


def _records(path: Path, tag: str, encoding: str | None) -> Iterator[tuple[int, Element]]:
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


def _entities_refused(path: Path) -> UserError:
    return UserError(f"{path} defines XML entities, which a corpus never needs.")
