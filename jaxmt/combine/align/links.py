"""What aligners take and give, and how alike two tokens look."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

from jaxmt.combine.tokens import Tokens
from jaxmt.metrics import ter
from jaxmt.text.script import has_han

Links = Int[np.ndarray, "hypothesis"]
"""Each hypothesis token's backbone position, or UNLINKED. No position is used twice."""

UNLINKED = ter.UNLINKED

Lexicon = dict[str, dict[str, float]]
"""What an aligner has learnt: a score by backbone word, and then by hypothesis word."""

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


class HypothesisGroup:
    """One line's backbone and hypotheses, as indices into their case-folded words."""

    def __init__(self, backbone: Tokens, hypotheses: Sequence[Tokens]) -> None:
        spellings = sorted(set(chain(backbone, *hypotheses)))
        folded: dict[str, int] = {}
        ids = {word: folded.setdefault(_fold(word), len(folded)) for word in spellings}
        self.words = list(folded)
        self.backbone, *self.hypotheses = (
            np.array([ids[word] for word in tokens], np.int64) for tokens in (backbone, *hypotheses)
        )

    @cached_property
    def similarity(self) -> Float[np.ndarray, "words backbone"]:
        """The share of letters that two words have in common, in order; for Han, of pinyin."""
        spellings = [_spelling(word) for word in self.words]
        similarity = process.cdist(
            spellings, [spellings[i] for i in self.backbone], scorer=LCSseq.normalized_similarity
        )
        # A homophone is still less alike than the character itself.
        same = np.arange(len(self.words))[:, None] == self.backbone
        return np.where(same, 1.0, 0.8 * similarity.astype(float))

    def look_up(self, lexicon: Lexicon) -> Float[np.ndarray, "words backbone"]:
        """The lexicon's score for each pair of words, or 0."""
        rows = {word: row for row, word in enumerate(self.words)}
        scores = np.zeros((len(self.words), len(self.backbone)))
        for position, given in enumerate(self.backbone.tolist()):
            known = lexicon.get(self.words[given], {})
            for word in rows.keys() & known.keys():
                scores[rows[word], position] = known[word]
        return scores


class Aligner(NamedTuple):
    """Learning and aligning are apart, so that a line's links never depend on its batch."""

    align: Callable[[HypothesisGroup, Lexicon], list[Links]]
    learn: Callable[[Sequence[HypothesisGroup]], Lexicon] | None = None


class WordPairs(NamedTuple):
    """The (word, backbone word) pairs that meet in any line, numbered."""

    tables: list[Int[np.ndarray, "words backbone"]]  # each group's pair numbers
    word: Int[np.ndarray, "pairs"]
    given: Int[np.ndarray, "pairs"]
    vocabulary: list[str]

    def lexicon(self, scores: Float[np.ndarray, "pairs"], floor: float) -> Lexicon:
        """The pairs that score at least `floor`."""
        lexicon: Lexicon = {}
        for pair in np.flatnonzero(scores >= floor):
            word, given = self.vocabulary[self.word[pair]], self.vocabulary[self.given[pair]]
            lexicon.setdefault(given, {})[word] = round(float(scores[pair]), 3)
        return lexicon


def word_pairs(groups: Sequence[HypothesisGroup]) -> WordPairs:
    ids: dict[str, int] = {}
    words = [np.array([ids.setdefault(w, len(ids)) for w in b.words], np.int64) for b in groups]
    keys = [w[:, None] * len(ids) + w[b.backbone] for w, b in zip(words, groups, strict=True)]
    pairs, numbers = np.unique(np.concatenate([k.ravel() for k in keys]), return_inverse=True)
    parts = np.split(numbers, np.cumsum([k.size for k in keys])[:-1])
    tables = [part.reshape(k.shape) for part, k in zip(parts, keys, strict=True)]
    return WordPairs(tables, pairs // len(ids), pairs % len(ids), list(ids))


@lru_cache(1 << 16)
def _fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower().translate(_STRAIGHT)


def _spelling(word: str) -> str:
    return _pinyin(word) if has_han(word[:1]) else word


@cache
def _pinyin(character: str) -> str:
    from pypinyin import lazy_pinyin  # slow to import, and English needs none of it

    return "".join(lazy_pinyin(character))
