"""What aligners take and give, and how alike two tokens look."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain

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


Aligner = Callable[[Sequence[HypothesisGroup]], list[list[Links]]]
"""Links for every hypothesis of every group. It sees all lines, so that it can learn from them."""


def word_pairs(
    groups: Sequence[HypothesisGroup],
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Numbers the (word, backbone word) pairs that meet in any line.

    Returns each group's [words, backbone] table of pair numbers, and each pair's two words.
    """
    ids: dict[str, int] = {}
    words = [np.array([ids.setdefault(w, len(ids)) for w in b.words], np.int64) for b in groups]
    keys = [w[:, None] * len(ids) + w[b.backbone] for w, b in zip(words, groups, strict=True)]
    pairs, numbers = np.unique(np.concatenate([k.ravel() for k in keys]), return_inverse=True)
    parts = np.split(numbers, np.cumsum([k.size for k in keys])[:-1])
    tables = [part.reshape(k.shape) for part, k in zip(parts, keys, strict=True)]
    return tables, *np.divmod(pairs, len(ids))


@lru_cache(1 << 16)
def _fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower().translate(_STRAIGHT)


def _spelling(word: str) -> str:
    return _pinyin(word) if has_han(word[:1]) else word


@cache
def _pinyin(character: str) -> str:
    from pypinyin import lazy_pinyin  # slow to import, and English needs none of it

    return "".join(lazy_pinyin(character))
