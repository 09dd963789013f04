"""Translation memories in TMX."""

from collections.abc import Iterator
from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.tables import Row
from jaxmt.io.xml import iter_elements, text_of
from jaxmt.text.script import primary_code


def tmx_rows(path: Path, source: str, target: str, encoding: str | None = None) -> Iterator[Row]:
    """Each unit's source and target. A side that the unit lacks is blank."""
    seen: set[str] = set()
    matched = False
    for line, unit in iter_elements(path, "tu", encoding):
        variants = {
            (variant.get("xml:lang") or variant.get("lang") or ""): text_of(variant.find("seg"))
            for variant in unit.iter("tuv")
        }
        seen.update(variants)
        cells = [_variant(variants, language) for language in (source, target)]
        matched |= all(cells)
        yield Row(line, cells)
    if not matched:
        held = f"; its languages are {', '.join(sorted(seen))}" if seen else ""
        raise UserError(f"{path} has no unit in both {source} and {target}{held}.")


def _variant(variants: dict[str, str], language: str) -> str:
    """The text in `language`. Plain `zh` prefers the mainland's variant to Taiwan's."""

    def distance(code: str) -> tuple[bool, bool]:
        code = code.lower().replace("_", "-")
        traditional = code[3:5] in ("tw", "hk") or "hant" in code
        return code != language.lower().replace("_", "-"), traditional

    codes = [code for code in variants if primary_code(code) == primary_code(language)]
    return variants[min(codes, key=distance)] if codes else ""
