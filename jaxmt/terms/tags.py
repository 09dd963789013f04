"""Tags that wrap words. A model translates better without them, so they are lifted out first."""

import re
from typing import NamedTuple

import numpy as np

from jaxmt.terms.spans import misnested
from jaxmt.text.vocabulary import PLACEHOLDERS

_OPENERS = re.compile(r"(?:<[A-Za-z][^<>]*(?<!/)>)+")
_CLOSERS = re.compile(r"(?:</[A-Za-z][^<>]*>)+")


class Wrap(NamedTuple):
    """Placeholders around `text[start:end]`. A tag at a sentence's edge may have no partner."""

    opener: str
    closer: str
    start: int
    end: int


def lift_tags(text: str, spans: list[str]) -> tuple[str, list[str], list[Wrap]]:
    """`text` without its wrapping tags. Its other spans are numbered anew, and the tags follow."""
    by_mark = dict(zip(PLACEHOLDERS, spans, strict=False))
    pairs = _pairs(text, by_mark)
    lifted = sorted(mark for pair in pairs for mark in pair if mark)
    order = [*(mark for mark in by_mark if mark not in lifted), *lifted]
    new = dict(zip(order, PLACEHOLDERS, strict=False))
    changes = str.maketrans(new | dict.fromkeys(lifted, ""))
    bare = text.translate(changes)

    def place(mark: str, otherwise: int) -> int:
        return len(text[: text.index(mark)].translate(changes)) if mark else otherwise

    wraps = [
        Wrap(new.get(opener, ""), new.get(closer, ""), place(opener, 0), place(closer, len(bare)))
        for opener, closer in pairs
    ]
    return bare, [by_mark[mark] for mark in order], wraps


def attending_rows(mass: np.ndarray) -> tuple[int, int]:
    """The first and last of the run of steps that give something most of their attention."""
    totals = np.concatenate([[0], np.cumsum(mass - mass.max() / 2)])
    last = int(np.argmax(totals[1:] - np.minimum.accumulate(totals[:-1])))
    return int(np.argmin(totals[: last + 1])), last


def _pairs(text: str, by_mark: dict[str, str]) -> list[tuple[str, str]]:
    pairs, opened = [], []
    for mark, span in by_mark.items():
        if _OPENERS.fullmatch(span):
            opened.append(mark)
        elif _CLOSERS.fullmatch(span):
            if opened and not misnested(by_mark[opened[-1]] + span):
                pairs.append((opened.pop(), mark))
            elif text.rstrip().endswith(mark):
                pairs.append(("", mark))
    return [*pairs, *((mark, "") for mark in opened if text.lstrip().startswith(mark))]
