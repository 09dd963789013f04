"""Competitive linking: link the most associated pair, remove both, repeat."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from jaxmt.combine.align.links import UNLINKED, HypothesisGroup, Lexicon, Links, word_pairs
from jaxmt.io.cache import cached_njit

_WEAKEST = 0.1  # the association below which a pair is not kept


def align_cla(group: HypothesisGroup, lexicon: Lexicon) -> list[Links]:
    """Link pairs by a score that mixes their association, similarity and distance."""
    affinity = group.similarity**2 + 0.3 * group.look_up(lexicon)
    return [_link(affinity[words]) for words in group.hypotheses]


def learn_association(groups: Sequence[HypothesisGroup]) -> Lexicon:
    """Dunning's log-likelihood ratio of each pair over the lines, squashed into [0, 1)."""
    tables, word, given, _ = numbered = word_pairs(groups)
    pairs = [
        table[:, np.unique(group.backbone, return_index=True)[1]]
        for group, table in zip(groups, tables, strict=True)
    ]
    both = np.bincount(np.concatenate([p.ravel() for p in pairs]))
    with_word = np.bincount(word[np.concatenate([p[:, 0] for p in pairs])])[word]
    with_given = np.bincount(given[np.concatenate([p[0] for p in pairs])])[given]
    lines = len(groups)
    cells = [both, with_word - both, with_given - both, lines - with_word - with_given + both]
    margins = [with_word, lines - with_word, with_given, lines - with_given]
    ratio = sum(xlogy(c, c) for c in [*cells, lines]) - sum(xlogy(m, m) for m in margins)
    ratio = np.where(both * lines > with_word * with_given, ratio, 0)
    return numbered.lexicon(ratio / (ratio + 20), _WEAKEST)


def _link(affinity: np.ndarray) -> Links:
    length, size = affinity.shape
    # A pair whose neighbours also match is the right one among repeats of a word.
    score = affinity.copy()
    score[1:, 1:] += 0.25 * affinity[:-1, :-1]
    score[:-1, :-1] += 0.25 * affinity[1:, 1:]
    score -= np.abs((np.arange(length)[:, None] + 0.5) / length - (np.arange(size) + 0.5) / size)
    pairs = np.flatnonzero(score > 0.2)
    links = np.full(length, UNLINKED)
    _compete(pairs[np.argsort(-score.ravel()[pairs], kind="stable")], np.ones(size, bool), links)
    return links


@cached_njit()
def _compete(pairs: np.ndarray, free: np.ndarray, links: Links) -> None:
    for pair in pairs:
        token, position = divmod(pair, len(free))
        if links[token] == UNLINKED and free[position]:
            links[token], free[position] = position, False
