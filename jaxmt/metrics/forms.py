"""Noticing hypotheses that are written in another form than their references."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from jaxmt.metrics.scores import Lines, filled
from jaxmt.text.normalize import traditional_characters
from jaxmt.text.script import has_han

_SAMPLE_LINES = 300
_SPACED_MARK = re.compile(r"[A-Za-z0-9] [.,?!](?: |$)")
_ATTACHED_MARK = re.compile(r"[A-Za-z0-9][.,?!](?: |$)")
_SUBWORD = re.compile(r"▁|@@(?: |$)| ##\w")
_ESCAPED = re.compile("&(?:apos|quot);")


def _share(lines: Lines, holds: Callable[[str], object]) -> float:
    return sum(map(bool, map(holds, lines))) / len(lines)


def _is_tokenised(lines: Lines) -> bool:
    return _share(lines, _SPACED_MARK.search) > max(_share(lines, _ATTACHED_MARK.search), 0.2)


def _is_traditional(lines: Lines) -> bool:
    """About a third of a traditional text's characters differ from their simplified forms."""
    han = [*filter(has_han, text)] if has_han(text := "".join(lines)) else []
    return bool(han) and sum(map(traditional_characters().__contains__, han)) > len(han) / 10


# In order of precedence: text cut into subwords, for one, also looks tokenised.
_FORMS: dict[str, Callable[[Lines], bool]] = {
    "in Chinese": lambda lines: _share(lines, has_han) > 0.5,
    "cut into subwords (▁, @@ or ##)": lambda lines: _share(lines, _SUBWORD.search) > 0.1,
    "tokenised": _is_tokenised,
    "escaped (&apos; or &quot;)": lambda lines: _share(lines, _ESCAPED.search) > 0.02,
    "in traditional characters": _is_traditional,
}


def form_mismatches(outputs: Mapping[str, Lines], references: Sequence[Lines]) -> Iterator[str]:
    """A sentence for each form that some outputs have and the references lack, or the reverse."""
    expected = _forms(filled(references)[0])
    differing: dict[str, list[str]] = {}
    for name, lines in outputs.items():
        forms = _forms(lines) or expected
        if form := next((form for form in _FORMS if forms[form] != expected[form]), None):
            differing.setdefault(form, []).append(name)
    for form, names in differing.items():
        ours, theirs = ("is not", "are") if expected[form] else ("is", "are not")
        yield (
            f"The output of {', '.join(names)} {ours} {form}, and the references {theirs}, "
            "so its scores may be too low."
        )


def _forms(lines: Lines) -> dict[str, bool]:
    sample = [line for line in lines[:: len(lines) // _SAMPLE_LINES + 1] if line.strip()]
    return {form: holds(sample) for form, holds in _FORMS.items()} if sample else {}
