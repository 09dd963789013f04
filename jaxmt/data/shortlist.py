"""A lexical shortlist: the few target tokens that a line's translation is likely to need."""

from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.text.vocabulary import PAD, SPECIALS, Vocabulary

# Multiples of these fill whole blocks of the search's top-k, since lines are padded to 16 tokens.
FREQUENT, PER_TOKEN = 2048, 16
_MOST_PAIRS, _PAIRS_AT_ONCE = 2_000_000, 50_000


class Shortlist(NamedTuple):
    """The tokens that any line may have, and for each source token some more."""

    frequent: Any  # target ids, of which the specials come first and so keep their numbers
    translations: Any  # [source vocabulary, PER_TOKEN] target ids that are not frequent, or PAD

    @classmethod
    def learn(
        cls, pairs: Pairs, source: Vocabulary, target: Vocabulary, frequent: int = FREQUENT
    ) -> "Shortlist":
        """Choose for each source token s the targets t with the highest p(t | s) p(s | t).

        Both are estimated by the pairs in which the two occur. A token spelt as s comes first.
        """
        counts = pairs.target.counts(len(target)).astype(float)
        counts[: len(SPECIALS)] = np.inf
        common = np.argsort(-counts, kind="stable")[:frequent]
        is_rare = ~np.isin(np.arange(len(target)), common)
        lines = np.unique(pairs.usable)[:: 1 + len(pairs.usable) // _MOST_PAIRS]
        products = (
            _occurrences(pairs.sources[0], part, np.ones(len(source), bool)).T
            @ _occurrences(pairs.target, part, is_rare)
            for part in np.array_split(lines, 1 + len(lines) // _PAIRS_AT_ONCE)
        )
        together = reduce(add, products).tocsr()
        scores = together.data**2 / counts[together.indices]
        translations = np.full((len(source), PER_TOKEN), PAD, np.int32)
        for token, copy in enumerate(target.ids(source.entries), len(SPECIALS)):
            row = slice(*together.indptr[token : token + 2])
            best = together.indices[row][np.argsort(-scores[row], kind="stable")[:PER_TOKEN]]
            chosen = [*dict.fromkeys([copy] * int(is_rare[copy]) + best.tolist())][:PER_TOKEN]
            translations[token, : len(chosen)] = chosen
        return cls(common.astype(np.int32), translations)

    def own_tokens(self, sources: Any) -> Any:
        """[lines, tokens * PER_TOKEN] ids, with repeats, for padded lines on any device."""
        return self.translations[sources].reshape(len(sources), -1)

    def ids(self, sources: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The ids at [lines, ...] places of each line's list: the frequent, then its own."""
        lists = np.c_[np.tile(self.frequent, (len(sources), 1)), self.own_tokens(sources)]
        return np.take_along_axis(lists, places.reshape(len(places), -1), 1).reshape(places.shape)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self._asdict())

    @classmethod
    def load(cls, path: Path) -> "Shortlist | None":
        if not path.exists():
            return None
        with np.load(path) as saved:
            return cls(**saved)


def _occurrences(side: Sequences, lines: np.ndarray, wanted: np.ndarray) -> Any:
    """A sparse [lines, vocabulary] matrix, with a 1 where a line has a wanted token."""
    from scipy.sparse import csr_array  # slow to import, and needed only for learning

    lengths = side.lengths[lines] - 1
    rows = np.repeat(np.arange(len(lines)), lengths)
    ids = side.tokens[
        (side.offsets[lines] - lengths.cumsum() + lengths)[rows] + np.arange(len(rows))
    ]
    places = rows[wanted[ids]], ids[wanted[ids]]
    return csr_array((np.ones(len(places[0])), places), (len(lines), len(wanted))).sign()
