"""Name lists in the XML of the NEWS shared task on transliteration."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from jaxmt.io.tables import Row
from jaxmt.io.xml import iter_elements, text_of


def news_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """Each name, then its answers in the order of their IDs."""

    def rank(answer: Element) -> tuple[int, str]:
        number = answer.get("ID", "").strip()
        return len(number), number

    for line, name in iter_elements(path, ["Name"], encoding):
        answers = sorted(name.iter("TargetName"), key=rank)
        yield Row(line, [text_of(each) for each in (name.find("SourceName"), *answers)])
