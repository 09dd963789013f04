"""Outputs that cannot be a translation: those that loop, are empty, or leave most of it out."""

import re
from collections.abc import Sequence

from jaxmt.text.script import HAN
from jaxmt.text.vocabulary import PLACEHOLDERS

_UNIT = re.compile(rf"[{HAN}{''.join(PLACEHOLDERS)}]|[^\W_{HAN}]+")
_ASCII_UNIT = re.compile("[a-z0-9]+")  # the same, and quicker
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_RUN_OF_MARKS = re.compile(r"([^\w\s.])\1{3}")  # but for an ellipsis
_TWO_MARKS = re.compile(r"([^\w\s`])\1")
_WORDS_PER_CHARACTER = 0.65  # English words for a Han character
_SHORTEST_SHARE, _SLACK_WORDS = 0.35, 1


def unsoundness(source: str, output: str) -> str | None:
    """What is wrong with an output as a whole: "empty", "loop", "short", or None."""
    if not (written := _units(output)):
        return "empty"
    if _RUN_OF_MARKS.search(output) and not _TWO_MARKS.search(source):
        return "loop"
    if (  # any loop repeats three units, and a trigram, which is quicker to see
        len(written) - len(set(written)) > 2
        and len({*zip(written, written[1:], written[2:], strict=False)}) < len(written) - 2
        and _repeats(written, 4, 3, 4)
        and not _repeats(_units(source), 2, 2, 2)
    ):
        return "loop"
    if _WORDS_PER_CHARACTER * len(written) + _SLACK_WORDS > _SHORTEST_SHARE * len(source):
        return None  # long enough, even if each character of the source were a word
    read = _units(source)
    if 4 * len(written) < 3 * len(read) and (
        _length(output, written) + _SLACK_WORDS < _SHORTEST_SHARE * _length(source, read)
    ):
        return "short"
    return None


def _units(text: str) -> list[str]:
    return (_ASCII_UNIT if text.isascii() else _UNIT).findall(text.lower())


def _length(text: str, units: Sequence[str]) -> float:
    """In words."""
    return len(units) - (1 - _WORDS_PER_CHARACTER) * len(_HAN_CHARACTER.findall(text))


def _repeats(units: Sequence[str], word: int, phrase: int, clause: int) -> bool:
    """Whether in a row one unit comes `word` times, a phrase `phrase` times, or `clause` twice."""
    for period in range(1, min(len(units) // 2, 20) + 1):
        times = word if period == 1 else 2 if period >= clause else phrase
        run = 0
        for earlier, later in zip(units, units[period:], strict=False):
            run = run + 1 if earlier == later else 0
            if run >= period * (times - 1):
                return True
    return False
