"""Translating a document's segments, and checking that each translation fits back in."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from jaxmt.console import notice, notice_lines
from jaxmt.io.documents.document import (
    STANDS_ALONE,
    Code,
    Document,
    Languages,
    Piece,
    Pieces,
    Segment,
    has_letters,
    merged,
    partners,
)
from jaxmt.io.documents.formats import read_document
from jaxmt.io.documents.placeholders import PLACEHOLDER
from jaxmt.io.documents.tags import tagged, untagged
from jaxmt.io.files import MAX_LINE_CHARACTERS
from jaxmt.nbest import LineResult
from jaxmt.text.script import primary_code

Search = Callable[[Sequence[str]], Sequence[LineResult]]
_Splitter = Callable[[Pieces], Iterator[tuple[Pieces, bool]]]  # parts, and whether to translate

_LINES_AT_ONCE = 8192  # bounds the memory of a search
_CONTROL = re.compile("[\0-\x1f\x7f\x85\u2028\u2029\ufffe\uffff]")
_BY_PHRASE = "The markup did not survive whole, so the text was translated phrase by phrase."
_UNTRANSLATED = "Left untranslated, since the translation was empty or would change the markup."


def translate_file(
    model: Any, path: Path | None, format: str, encoding: str | None, **options: Any
) -> str:
    """Translate a file, or standard input, with a `Translator` and its options for `search`."""
    document = read_document(path, format, encoding, Languages(model.source, model.target))
    return translate(document, partial(model.search, n=1, **options))


def translate(document: Document, search: Search) -> str:
    """The document, translated. Notices name the lines that need a look.

    A translation that would damage the markup is made again a phrase at a time, which leaves
    every code in its place. If that fails too, the segment stays untranslated.
    """
    warnings: dict[str, list[int]] = defaultdict(list)
    translations = _attempt(document, document.segments, _whole, search, warnings)
    failed = [segment for segment in document.segments if segment not in translations]
    translations |= _attempt(document, failed, _phrases, search, warnings)
    for segment in failed:
        warnings[_BY_PHRASE if segment in translations else _UNTRANSLATED].append(segment.line)
    for warning, lines in warnings.items():
        notice_lines(warning.rstrip("."), sorted(set(lines)))

    # Such as a model of the other direction: its copies must not be filed as translations.
    if all(list(segment.pieces) == pieces for segment, pieces in translations.items()):
        notice(f"Nothing in {document.name} was translated, so it is unchanged.")
        return document.written({})
    target = primary_code(document.languages.target)
    for language in sorted(document.declared_targets) if target else ():
        if primary_code(language) != target:
            notice(f"{document.name} is marked as {language}, but the model wrote {target}.")
    return document.written(translations)


def _attempt(
    document: Document,
    segments: Sequence[Segment],
    split: _Splitter,
    search: Search,
    warnings: dict[str, list[int]],
) -> dict[Segment, list[Piece]]:
    """The sound translations. Text that occurs several times is translated once."""
    plans = {
        segment: [(part, tagged(part) if wanted else "") for part, wanted in split(segment.pieces)]
        for segment in segments
    }
    for segment, plan in plans.items():
        if any(len(text) > MAX_LINE_CHARACTERS for _, text in plan):
            raise document.damaged(
                segment.line, f"begins a segment of over {MAX_LINE_CHARACTERS:,} characters"
            )
    texts = list({text.strip(): 0 for plan in plans.values() for _, text in plan if text})
    results: dict[str, LineResult] = {}
    for start in range(0, len(texts), _LINES_AT_ONCE):
        block = texts[start : start + _LINES_AT_ONCE]
        results.update(zip(block, search(block), strict=True))

    translations = {}
    for segment, plan in plans.items():
        parts = [
            untagged(_fitted(results[text.strip()].candidates[0].text, text), part)
            if text
            else part
            for part, text in plan
        ]
        pieces = merged(chain(*filter(None, parts)))
        if None not in parts and segment.accepts(pieces):
            translations[segment] = pieces
            for warning in chain(*(results[text.strip()].warnings for _, text in plan if text)):
                warnings[warning].append(segment.line)
    return translations


def _fitted(translation: str, source: str) -> str:
    """The translation with the source's margins, and no control character that the source lacks."""
    inner = _CONTROL.sub(lambda found: found[0] if found[0] in source else " ", translation).strip()
    return source[: len(source) - len(source.lstrip())] + inner + source[len(source.rstrip()) :]


def _whole(pieces: Pieces) -> Iterator[tuple[Pieces, bool]]:
    """Parts that are as long as the prose. Markup around the prose is kept from the model.

    Pairs with no words between them, such as a menu's links, are translated one by one.
    """
    pairs, done = partners(pieces), 0
    waiting = [(0, len(pieces))]
    while waiting:
        start, end = waiting.pop()
        siblings, index = [], start
        while index < end:
            siblings.append(index)
            index = pairs.get(index, index) + 1
        if not any(isinstance(text := pieces[at], str) and has_letters(text) for at in siblings):
            waiting += [(at + 1, pairs[at]) for at in reversed(siblings) if at in pairs]
            continue
        inner = [at for at in siblings if at in pairs or not _is_margin(pieces[at])]
        first, last = inner[0], pairs.get(inner[-1], inner[-1]) + 1
        yield pieces[done:first], False
        yield pieces[first:last], True
        done = last
    yield pieces[done:], False


def _is_margin(piece: Piece) -> bool:
    """A code that stands alone is none: it may be the sentence's subject."""
    return piece.nesting != STANDS_ALONE if isinstance(piece, Code) else piece.isspace()


def _phrases(pieces: Pieces) -> Iterator[tuple[Pieces, bool]]:
    """The runs of text between codes and placeholders."""
    for piece in pieces:
        if isinstance(piece, Code):
            yield [piece], False
            continue
        for index, text in enumerate(PLACEHOLDER.split(piece)):
            if text:
                yield [text], index % 2 == 0 and has_letters(text)
