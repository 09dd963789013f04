"""Cutting a translated sentence into the cues and lines that its source filled."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from unicodedata import combining, east_asian_width

from jaxmt.io.documents.document import Code, Piece, Pieces, merged, partners, plain_text
from jaxmt.text.script import has_han
from jaxmt.text.words import split_words

_PAUSES = tuple(",.;:!?，。；：！？、…")
_NEVER_FIRST = re.compile(r"[,.;:!?%)\]，。；：！？、…）】》」』”’的了吗呢吧]")
_NEVER_LAST = tuple("([（【《「『“‘")
_PULL_OF_A_PAUSE = 0.35  # of a part's length: how far a cut moves to fall at punctuation


def width(text: str) -> int:
    """The columns that text takes on a screen."""
    return sum(2 if east_asian_width(each) in "WF" else not combining(each) for each in text)


def share_out(pieces: Pieces, weights: Sequence[int]) -> list[list[Piece]]:
    """Parts whose lengths follow the weights, cut between words and never inside a pair of codes.

    There are fewer parts than weights only if there are too few words.
    """
    if len(weights) == 1:
        return [list(pieces)]
    words = list(_words(pieces))
    texts = [plain_text(word) for word in words]
    ends = list(accumulate(map(width, texts)))
    count, cuts = min(len(weights), len(words)), [0]
    pull = _PULL_OF_A_PAUSE * ends[-1] / count
    for part, weight in enumerate(accumulate(weights[: count - 1]), 1):
        ideal = ends[-1] * weight / sum(weights)
        first, last = cuts[-1] + 1, len(words) - (count - part)  # leaves each part a word
        near = bisect_left(ends, ideal - pull, first - 1, last - 1)
        far = bisect_left(ends, ideal + pull, first - 1, last - 1) + 1
        costs = {
            cut: abs(ends[cut - 1] - ideal) - pull * texts[cut - 1].rstrip().endswith(_PAUSES)
            for cut in range(max(first, near), far + 1)
        }
        cuts.append(min(costs, key=costs.__getitem__))
    return [_stripped(words[start:end]) for start, end in pairwise([*cuts, len(words)])]


def _words(pieces: Pieces) -> Iterator[list[Piece]]:
    """What cannot be cut: a word with its punctuation and the space after it."""
    word: list[Piece] = []
    for token in _tokens(pieces):
        if _can_break(plain_text(word[-3:]), plain_text(token)):
            yield word
            word = []
        word += token
    yield word


def _can_break(before: str, after: str) -> bool:
    if not (before.strip() and after[:1].strip()) or before.endswith(_NEVER_LAST):
        return False
    at_a_gap = before[-1].isspace() or has_han(before[-1] + after[0])
    return at_a_gap and not _NEVER_FIRST.fullmatch(after)


def _tokens(pieces: Pieces) -> Iterator[Pieces]:
    pairs, index = partners(pieces), 0
    while index < len(pieces):
        piece, end = pieces[index], pairs.get(index, index) + 1
        if isinstance(piece, Code):
            yield pieces[index:end]
        else:
            for text in filter(None, re.split(r"(\s+)", piece)):
                words = split_words(text, "zh", chinese=True) if has_han(text) else [text]
                yield from ([word] for word in words)
        index = end


def _stripped(words: Sequence[Pieces]) -> list[Piece]:
    pieces = merged(piece for word in words for piece in word)
    return merged([*pieces[:-1], last.rstrip() if isinstance(last := pieces[-1], str) else last])
