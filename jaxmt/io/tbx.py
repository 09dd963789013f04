"""Term bases in TBX, of 2008 (`martif`) or 2019 (`tbx`)."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from jaxmt.io.languages import best_code, in_languages
from jaxmt.io.tables import Row
from jaxmt.io.xml import iter_elements, language_of, text_of

_RANKS = {"preferred": -1, "deprecated": 1, "superseded": 1}


def tbx_rows(path: Path, source: str, target: str, encoding: str | None = None) -> Iterator[Row]:
    """Each source term of each concept, with the concept's preferred target term."""

    def units() -> Iterator[tuple[int, dict[str, str]]]:
        for line, concept in iter_elements(path, ["termEntry", "conceptEntry"], encoding):
            terms = {language_of(each): found for each in concept if (found := _terms(each))}
            preferred = {code: synonyms[0] for code, synonyms in terms.items()}
            code = best_code(source, tuple(terms))
            for synonym in [{code: term} for term in terms[code]] if code else [{}]:
                yield line, preferred | synonym

    # A term base of many languages has concepts that lack one of the two.
    return (row for row in in_languages(units(), source, target, path) if all(row.cells))


def _terms(language: Element) -> list[str]:
    """A language's terms, the preferred first and the deprecated last."""

    def rank(group: Element) -> int:
        notes = " ".join(map(text_of, group.iter("termNote")))
        return sum(rank for status, rank in _RANKS.items() if status in notes)

    return [text_of(term) for group in sorted(language, key=rank) for term in group.iter("term")]
