"""What kind of file a path holds, so that a reader reads it right or refuses it by name."""

from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.files import iter_text, plain_suffix
from jaxmt.io.xml import root_of

TEXT = "text"  # plain lines, or a table with a separator
TEST_SET = "a WMT or NIST test set"

_BINARY_SUFFIXES = {"a workbook": ".xlsx .xlsm .xlsb .xls .ods", "MO": ".mo .gmo"}
_SUFFIXES = {
    "JSON Lines": ".jsonl .ndjson",
    "JSON": ".json",
    "PO": ".po .pot",
    "subtitles": ".srt .vtt .ass .ssa",
    "YAML": ".yaml .yml",
    "RTF": ".rtf",
}
_ROOTS = {
    "TMX": "tmx",
    "TBX": "martif tbx",
    "XLIFF": "xliff",
    "NEWS XML": "transliterationcorpus transliterationtaskresults",
    TEST_SET: "dataset mteval srcset refset tstset doc",
    "HTML": "html",
}
CATALOGUES = ("PO", "MO", "XLIFF")
_CATALOGUE_SUFFIXES = (".po", ".mo", ".gmo", ".xlf", ".xliff", ".sdlxliff", ".mqxliff")
DOCUMENTS = ("subtitles", "YAML", "RTF", "HTML")  # whose lines may still be scored as text


def format_of(path: Path, encoding: str | None = None) -> str:
    """The format's name. A pipe, which can be read only once, is told by its suffix alone."""
    suffix = plain_suffix(path)
    if (name := name_in(suffix, _BINARY_SUFFIXES)) and not (suffix == ".xls" and _is_text(path)):
        return name
    start = next(iter_text(path, encoding), "") if path.is_file() else ""
    if (name := format_of_text(start, path)) != TEXT:
        return name
    name = name_in(suffix, _SUFFIXES) or TEXT
    first_line = start.lstrip("\ufeff \t\r\n").partition("\n")[0].strip()
    is_record = first_line.startswith('{"') and '":' in first_line and first_line.endswith("}")
    return "JSON Lines" if is_record and name in ("JSON", TEXT) else name


def format_of_text(text: str, path: Path | str) -> str:
    """As `format_of`, for the XML formats, which a text's beginning shows."""
    root = root_of(text, path)
    declared = text.lstrip("\ufeff \t\r\n").startswith("<?xml")
    return name_in(root, _ROOTS) or (f"XML with the root <{root}>" if declared else TEXT)


def require_lines(path: Path | None, encoding: str | None, *also: str) -> str:
    """The format of a file that must hold a sentence on each line, or be one of `also`."""
    name = format_of(path, encoding) if path else TEXT
    if name not in (TEXT, *DOCUMENTS, *also):
        raise UserError(f"{path} is {name}, where plain text with a sentence a line is needed.")
    return name


def catalogues_in(folder: Path) -> list[Path]:
    """The PO, MO and XLIFF files anywhere in a folder, but for an MO file beside its PO file."""
    paths = [
        path for path in sorted(folder.rglob("*")) if plain_suffix(path) in _CATALOGUE_SUFFIXES
    ]
    sources = {path.with_suffix("") for path in paths if path.suffix == ".po"}
    return [path for path in paths if path.suffix == ".po" or path.with_suffix("") not in sources]


def _is_text(path: Path) -> bool:
    """Many programs export a text table under the name of a workbook."""
    try:
        return path.is_file() and bool(next(iter_text(path), ""))
    except UserError:
        return False


def name_in(key: str, table: dict[str, str]) -> str | None:
    """The format whose row of suffixes or roots holds the key."""
    return next((name for name, keys in table.items() if key in keys.split()), None)
