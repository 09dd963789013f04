"""Translation memories in TMX."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from jaxmt.io.languages import in_languages
from jaxmt.io.tables import Row, one_line
from jaxmt.io.xml import iter_elements, language_of

_CODE_ELEMENTS = ("bpt", "ept", "it", "ph", "ut")
_TAGS_OR_PLACEHOLDER = re.compile(r"(?:\s*<[^<>]+>)*\s*|\{\w*\}|%(?:\d\$)?\w|&#?\w+;")


def tmx_rows(path: Path, source: str, target: str, encoding: str | None = None) -> Iterator[Row]:
    """Each unit's source and target."""
    units = ((line, _texts(unit)) for line, unit in iter_elements(path, ["tu"], encoding))
    return in_languages(units, source, target, path)


def _texts(unit: Element) -> dict[str, str]:
    """A unit's segments by language.

    An inline element holds a code of the original file. An HTML tag comes back as it was. Another
    code, such as RTF's, becomes `<g1>`, `</g1>` or `<x1/>`, which a translator copies and never
    reads. Equal codes get one number in every language.
    """
    numbers: dict[str, int] = {}
    opened: dict[str | None, int] = {}

    def inline(element: Element) -> str:
        if element.tag not in _CODE_ELEMENTS:
            return content(element)
        if _TAGS_OR_PLACEHOLDER.fullmatch(code := "".join(element.itertext())):
            return code
        if element.tag == "ept" and element.get("i") in opened:
            return f"</g{opened[element.get('i')]}>"
        number = numbers.setdefault(element.text or "", len(numbers) + 1)
        if element.tag != "bpt":
            return f"<x{number}/>"
        opened[element.get("i")] = number
        return f"<g{number}>"

    def content(element: Element) -> str:
        return (element.text or "") + "".join(inline(each) + (each.tail or "") for each in element)

    return {
        language_of(variant): one_line("".join(map(content, variant.findall("seg"))))
        for variant in unit.iter("tuv")
    }
