"""Telling a document's format, and reading it with that format's adapter."""

import codecs
import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, get_args

from jaxmt.errors import UserError
from jaxmt.io.documents.document import Document, Languages
from jaxmt.io.files import file_name, iter_text, plain_suffix
from jaxmt.io.formats import name_in
from jaxmt.io.xml import root_of

MAX_DOCUMENT_CHARACTERS = 50_000_000

Format = Literal["text", "po", "xliff", "srt", "vtt", "markdown", "html"]

# Each adapter is imported only when it is needed, as its library may be slow to load.
_ADAPTERS = {
    "po": "po:Catalogue",
    "xliff": "xliff:Xliff",
    "srt": "subtitles:SubRip",
    "vtt": "subtitles:WebVtt",
    "markdown": "markdown:Markdown",
    "html": "html_page:HtmlPage",
}
_SUFFIXES = {
    "po": ".po .pot",
    "xliff": ".xlf .xliff .sdlxliff .mqxliff",
    "srt": ".srt",
    "vtt": ".vtt",
    "markdown": ".md .markdown .mdx",
    "html": ".html .htm .xhtml",
    # The rest are refused, since translating their lines would ruin them.
    "a Word document": ".doc .docx",
    "a presentation": ".ppt .pptx .odp",
    "an OpenDocument text": ".odt",
    "a PDF": ".pdf",
    "an EPUB book": ".epub",
    "RTF": ".rtf",
    "SubStation Alpha subtitles": ".ass .ssa",
    "subtitles of another format": ".sub .sbv .smi .lrc .ttml .dfxp",
    "reStructuredText": ".rst",
    "AsciiDoc": ".adoc .asciidoc",
    "LaTeX": ".tex",
    "a Jupyter notebook": ".ipynb",
    "YAML": ".yaml .yml",
    "source code": ".php .vue .svelte .jsx .tsx .js .css .py .java .erb",
    "a file of resource strings": ".properties .strings .xcstrings .resx .arb .ftl .ini .toml",
}
_OPENINGS = {
    "po": r'(?:#[^\n]*\n\s*)*+msg(?:id|ctxt) "',
    "vtt": r"WEBVTT\b",
    "srt": r"\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *--> *\d[^\n]*\n\s*\S",
    "html": r"(?i)<!doctype html",
    "RTF": r"\{\\rtf",
    "SubStation Alpha subtitles": r"\[Script Info\]",
    "a file of resource strings": r"<resources[\s>]",
    "LaTeX": r"\\documentclass\b",
}


def document_format(path: Path | None, given: str | None, encoding: str | None) -> str | None:
    """The format that is given, or that the suffix or the beginning shows. None is no document."""
    if given and given not in get_args(Format):
        raise UserError(f"The format must be one of {', '.join(get_args(Format))}, not {given!r}.")
    name = given or _by_suffix(path) or _by_opening(_beginning(path, encoding), file_name(path))
    if name and name not in get_args(Format):
        raise UserError(
            f"{file_name(path)} is {name}, which jaxmt cannot translate; "
            "convert it to XLIFF, PO, HTML, Markdown, SRT, WebVTT or plain text."
        )
    return None if name == "text" else name


def read_document(
    path: Path | None, format: str, encoding: str | None, languages: Languages
) -> Document:
    """Parse a file or standard input."""
    pieces, size = [], 0
    for piece in iter_text(path, encoding):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_DOCUMENT_CHARACTERS:
            raise UserError(
                f"{file_name(path)} is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters."
            )
    text = "".join(pieces)
    document = parse_document(text.removeprefix("\ufeff"), format, file_name(path), languages)
    # Players and browsers may need a byte-order mark to know UTF-8, but gettext refuses one.
    document.has_bom = format != "po" and (text.startswith("\ufeff") or _has_bom(path))
    return document


def parse_document(text: str, format: str, name: str, languages: Languages) -> Document:
    return resolve_name(f"{__package__}.{_ADAPTERS[format]}")(text, name, languages)


def _by_suffix(path: Path | None) -> str | None:
    return name_in(plain_suffix(path), _SUFFIXES) if path else None


def _by_opening(text: str, name: str) -> str | None:
    text = text.lstrip("\ufeff \t\r\n")
    root = root_of(text, name)
    found = (format for format, opening in _OPENINGS.items() if re.match(opening, text))
    return root if root in ("xliff", "html") else next(found, None)


def _beginning(path: Path | None, encoding: str | None) -> str:
    """The first text, which is left there to be read again. A named pipe's cannot be."""
    if path:
        return next(iter_text(path, encoding), "") if path.is_file() else ""
    peek = getattr(sys.stdin.buffer, "peek", None)
    return peek().decode(errors="ignore") if peek and not sys.stdin.isatty() else ""


def _has_bom(path: Path | None) -> bool:
    if not (path and path.is_file()):
        return False
    with path.open("rb") as file:
        return file.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
