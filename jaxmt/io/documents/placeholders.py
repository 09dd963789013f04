"""Checking that a program can still use a translated message: its arguments, and its own tags."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import count

_NUMBER = r"(?:\d+|\*(?:\d+\$)?)"
_PRINTF = (
    rf"%(?:\d+\$|\([^()]*\))?[-+#0'I]*{_NUMBER}?(?:\.{_NUMBER}?)?"
    r"(?:<PRI\w+>|(?:hh|ll|[hlLqjzt])?[A-Za-z@%])"
)
_NAMED = r"\$?\{[^{}\s]*\}|\$[A-Za-z_]\w*|%L?\d+|</?[A-Za-z][^<>]{0,500}>|&#?\w+;"
PLACEHOLDER = re.compile(f"({_PRINTF}|{_NAMED})", re.ASCII)

_QT = re.compile(r"%L?\d+|%n")
_POSITION = re.compile(r"(\d+)\$")
_POSITIONAL_FORMATS = {"c", "objc", "awk", "php", "perl", "ruby", "javascript", "java-printf"}


def keeps_placeholders(source: str, translation: str, formats: Collection[str] = ()) -> bool:
    """Whether the translation has the source's placeholders, and no syntax of its own.

    `formats` are gettext's names for the kinds of format string that it is known to be.
    """
    # Qt's %1 may touch a letter, which would make it look like printf's.
    pattern = _QT if {"qt", "qt-plural", "kde"} & {*formats} else PLACEHOLDER
    given, found = (pattern.findall(text) for text in (source, translation))
    before, after = (Counter(pattern.sub("", text)) for text in (source, translation))
    if any(after[mark] > before[mark] for mark in "<>{}&\\"):
        return False
    if formats and any(after[mark] != before[mark] for mark in "%{}"):
        return False
    if given == found:
        return True
    if not _can_be_numbered(given, formats) and any(map(_POSITION.search, {*found} - {*given})):
        return False
    return _arguments(given) == _arguments(found)


def _can_be_numbered(placeholders: list[str], formats: Collection[str]) -> bool:
    """Python has no `%2$s`, and a message with no flag may be strftime's."""
    if formats:
        return bool(_POSITIONAL_FORMATS & {*formats})
    return all(each[-1] in "sdiuxfgc@%" for each in placeholders if each[0] == "%")


def _arguments(placeholders: list[str]) -> Counter[tuple[str, ...]] | None:
    """Each placeholder with the positions of the arguments that it takes, however it names them."""
    arguments: Counter[tuple[str, ...]] = Counter()
    implicit, fields, styles = map(str, count(1)), count(), set()
    for each in placeholders:
        if re.match(r"\{[:!}]", each):
            each = f"{{{next(fields)}{each[1:]}"
        if not re.fullmatch(_PRINTF, each) or each[1] in "%(m":
            arguments[(each,)] += 1
            continue
        numbers = _POSITION.findall(each)
        styles.add(bool(numbers))
        # printf takes a * before the value, but `%1$*2$d` names the value first.
        taken = numbers[1:] + numbers[:1] or [next(implicit) for _ in range(1 + each.count("*"))]
        arguments[(_POSITION.sub("", each), *taken)] += 1
    return arguments if len(styles) < 2 else None  # printf cannot mix the two
