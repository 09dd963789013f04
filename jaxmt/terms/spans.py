"""Spans that a translation must carry through unchanged, and the placeholders that stand in."""

import re
from collections.abc import Sequence

from jaxmt.text.vocabulary import PLACEHOLDERS

MARK = PLACEHOLDERS[0]
"""Stands for a name or a glossary's term until the line's spans are numbered."""

_ANY_PLACEHOLDER = f"[{PLACEHOLDERS[0]}-{PLACEHOLDERS[-1]}]"
_URL_CHARACTER = r"[\w\-.~:/?#@!$&*+,;=%]"
_KINDS = [
    rf"(?:https?://|ftp://|www\.)(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*\))+(?<![.,;:!?])",
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+",  # an e-mail address
    r"</?[A-Za-z][\w:-]*(?:\s[^<>]{0,500})?/?>",  # a tag
    r"&(?:[a-z]{2,8}|#\d{2,6});",  # an entity
    r"\$?\{\{? ?[\w.:!]{0,64} ?\}\}?",  # {name}
    r"(?<!\d)%(?:\d\$|\(\w+\))?[-+0]?\d*(?:\.\d+)?l{0,2}[sdifux@](?![A-Za-z])",  # %d
    # Five digits or more, with any letters that touch them, as in A12345.
    r"(?:(?<![A-Za-z])[A-Za-z]{1,16}|\+)?[\d０-９](?:[-.,:/]?[\d０-９]){4,}[A-Za-z\d]*",
    "[\u2600-\u27bf\U0001f000-\U0001faff][\ufe0f\u200d]*",  # an emoji
    _ANY_PLACEHOLDER,  # the user's own, which must not be taken for ours
]
SPAN = re.compile(f"(?:{'|'.join(_KINDS)})+", re.ASCII)
_SLOT = re.compile(f" ?({_ANY_PLACEHOLDER})")
_JOINING = f"[A-Za-z0-9{PLACEHOLDERS[0]}-{PLACEHOLDERS[-1]}]"
_PAIRED_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]*)[^<>]*(?<!/)>")
_SPACE_INSIDE_TAGS = re.compile(r"(<[A-Za-z][^<>]*(?<!/)>) | (?=</[A-Za-z])")


def protect(text: str) -> tuple[str, list[str]]:
    """`text` with placeholders for its first spans, and those spans in order."""
    spans: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        spans.append(match[0])
        return PLACEHOLDERS[len(spans) - 1]

    return SPAN.sub(stand_in, text, count=len(PLACEHOLDERS)), spans


def protect_pair(source: str, target: str) -> tuple[str, str]:
    """Both sides, with a placeholder for each span that the target copies from the source."""
    if not SPAN.search(source):
        return source, target
    hidden, spans = protect(source)
    unmatched = dict(zip(PLACEHOLDERS, spans, strict=False))

    def stand_in(match: re.Match[str]) -> str:
        placeholder = next((key for key, span in unmatched.items() if span == match[0]), None)
        if placeholder is None:
            return match[0]
        del unmatched[placeholder]
        return placeholder

    target = SPAN.sub(stand_in, target)
    return hidden.translate(str.maketrans(unmatched)), target


def positions_inside(text: str, pattern: re.Pattern[str]) -> set[int]:
    """Where a cut would break a match."""
    return {at for match in pattern.finditer(text) for at in range(match.start() + 1, match.end())}


def restore(text: str, spans: Sequence[str]) -> str:
    """`text` with each span exactly once. One that it has no placeholder for goes to the end."""
    by_mark = dict(zip(PLACEHOLDERS, spans, strict=False))
    waiting = dict(by_mark)
    placed = _SLOT.sub(lambda slot: slot[0] if waiting.pop(slot[1], None) else "", text)
    restored = _with_tags_nested(" ".join([placed, *waiting]), by_mark)
    for mark, span in by_mark.items():
        if not span.endswith("/>"):  # any other span would change if it ran into a word
            restored = re.sub(f"(?<={_JOINING})({mark})", r" \1", restored)
            restored = re.sub(f"({mark})(?={_JOINING})", r"\1 ", restored)
    restored = restored.translate(str.maketrans(by_mark))
    return (_SPACE_INSIDE_TAGS.sub(r"\1", restored) if spans else restored).strip()


def misnested(text: str) -> int:
    """How many tags close something other than the last one opened."""
    opened, count = [""], 0
    for closing, name in _PAIRED_TAG.findall(text):
        if not closing:
            opened.append(name)
        elif opened[-1] == name:
            opened.pop()
        else:
            count += 1
    return count


def _with_tags_nested(text: str, by_mark: dict[str, str]) -> str:
    """Tags keep the order that they were given, unless that closes one before it opens."""
    given = [mark for mark, span in by_mark.items() if _PAIRED_TAG.search(span)]
    written = sorted(given, key=text.index)
    faults = [misnested("".join(by_mark[mark] for mark in marks)) for marks in (written, given)]
    if faults[0] <= faults[1]:
        return text
    return text.translate(str.maketrans(dict(zip(written, given, strict=True))))
