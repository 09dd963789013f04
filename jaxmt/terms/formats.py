"""Format strings, whose fields must name their arguments once a translation reorders them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from jaxmt.terms.spans import Span

PRINTF = (
    r"%%|%(?:[0-9]+\$|\([^()\s]{1,64}\))?[-+#0']{0,4}(?:[0-9]{1,4}|\*(?:[0-9]+\$)?)?"
    r"(?:\.(?:[0-9]{1,4}|\*(?:[0-9]+\$)?))?(?:<PRI\w{1,12}>|(?:hh|ll|I64|[hlLjzt])[diouxXfgsc]|[A-Za-z@])"
)

_TAKES_ARGUMENT = re.compile(r"%[^$()%]*[diouxXeEfFgGaAcsp@>]")
_TAKES_NONE = ("%%", "%m")
_AUTOMATIC = re.compile(r"\{(?:[:!][^{}]*)?\}")


def number_fields(spans: Sequence[Span]) -> list[Span]:
    """The spans, with the positional form of each field that takes the next argument.

    A line with any other % field, such as strftime's %Y or Python's %(name)s, is not printf's.
    """
    fields = [span.translation for span in spans if span.kind == "format"]
    is_printf = all(
        _TAKES_ARGUMENT.fullmatch(field) or field in _TAKES_NONE
        for field in fields
        if field.startswith("%")
    )
    arguments, braces = count(1), count()

    def positional(field: str) -> str:
        if _AUTOMATIC.fullmatch(field):
            return f"{{{next(braces)}{field[1:]}"
        if not (is_printf and _TAKES_ARGUMENT.fullmatch(field)):
            return ""
        # A * takes an argument of its own, before the value's.
        rest = re.sub(r"\*", lambda _: f"*{next(arguments)}$", field[1:])
        return f"%{next(arguments)}${rest}"

    return [
        replace(span, numbered=positional(span.translation)) if span.kind == "format" else span
        for span in spans
    ]


def is_reordered(written: Sequence[Span]) -> bool:
    """Whether fields that take their arguments in turn now stand in another order."""
    starts = [span.start for span in written if span.numbered]
    return starts != sorted(starts)
