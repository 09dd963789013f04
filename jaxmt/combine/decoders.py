"""The two ways to answer: select one candidate, or find the best path through a network.

Both maximise a linear stand-in for expected BLEU (Tromble et al. 2008): the probabilities of
an answer's n-grams, less a cost for each word.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxmt.combine.align.links import Aligner, HypothesisGroup, Lexicon
from jaxmt.combine.explanation import PathScore, Slot, explain
from jaxmt.combine.network import Network, build_network
from jaxmt.combine.ngrams import MAX_ORDER
from jaxmt.combine.pool import Pool
from jaxmt.combine.search import Search
from jaxmt.combine.threads import threaded_map
from jaxmt.combine.tokens import Detokeniser, Tokens, unclosed
from jaxmt.nbest import Hypothesis, NBest, normalised

BACKBONES = 2
NGRAM_BONUS = 0.05
"""Earned by any n-gram that some system wrote, so that paths cross where systems overlap."""
_RESCORED = 4


@dataclass(frozen=True)
class Weights:
    """The few settings that are tuned on the metric itself."""

    word_bonus: float = -0.6  # as a share of what the line's average word gains
    order_growth: float = 1.45  # how much more each n-gram order counts than the one before
    votes: float = 0.0  # for the systems' votes in each slot
    whole_line: float = 0.0  # for the systems' votes for the answer as a whole


class Decision(NamedTuple):
    """One line's answers, and on request the confusion network that the best came from."""

    nbest: NBest
    slots: list[Slot] | None = None


class _Path(NamedTuple):
    score: float
    text: str
    network: Network
    arcs: list[str]  # a token, or SKIP, for each slot


class MBRSelector:
    """Weighted minimum Bayes risk selection."""

    def __init__(
        self,
        pool: Pool,
        probabilities: Float[np.ndarray, "events"],
        votes: Float[np.ndarray, "candidates"],
    ) -> None:
        self._pool, self._votes = pool, votes
        self.lexicon: Lexicon = {}
        self._orders = pool.table.order[pool.table.event_node] - 1
        self._probabilities = probabilities + NGRAM_BONUS * (self._orders > 0)

    def decide(self, weights: Weights, n: int, explained: Container[int] = ()) -> list[Decision]:
        return [
            Decision(normalised([(texts[i], scores[i]) for i in ranking[:n]]))
            for texts, (ranking, scores) in zip(self._pool.texts, self._rank(weights), strict=True)
        ]

    def _rank(self, weights: Weights) -> Iterator[tuple[list[int], list[float]]]:
        pool = self._pool
        gains, bonuses = self._gains(weights)
        scores = pool.table.holds @ gains + bonuses[pool.line] * pool.lengths
        # Rounding leaves true ties to the votes, whatever order the sums were taken in.
        scores = (scores + weights.whole_line * self._votes).round(5)
        for rows in pool.rows:
            yield np.lexsort((-self._votes[rows], -scores[rows])).tolist(), scores[rows].tolist()

    def _gains(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """What each event earns, and each line's bonus for a word."""
        pool = self._pool
        by_order = weights.order_growth ** np.arange(MAX_ORDER, dtype=float)
        gains = self._probabilities * (by_order / by_order.sum())[self._orders]
        earned = pool.sum_by_line(self._votes * (pool.table.holds @ gains))
        per_word = earned / pool.sum_by_line(self._votes * (pool.lengths + 1))
        return gains, weights.word_bonus * per_word


class NetworkDecoder(MBRSelector):
    """Builds a network on each of a line's best candidates, and keeps the best path of any."""

    def __init__(
        self,
        pool: Pool,
        probabilities: Float[np.ndarray, "events"],
        votes: Float[np.ndarray, "candidates"],
        aligner: Aligner,
        lexicon: Lexicon | None,
    ) -> None:
        """With no `lexicon`, the aligner learns one from these lines."""
        super().__init__(pool, probabilities, votes)
        rankings = [ranking for ranking, _ in self._rank(Weights())]
        backbones = [
            (line, backbone)
            for line, ranking in enumerate(rankings)
            for backbone in ranking[:BACKBONES]
            if len(ranking) > 1
        ]
        groups = [HypothesisGroup(pool.tokens[line][i], pool.tokens[line]) for line, i in backbones]
        self._networks: list[list[tuple[Network, Search]]] = [[] for _ in rankings]
        if lexicon is None:
            lexicon = aligner.learn(groups) if aligner.learn and groups else {}
        self.lexicon = lexicon
        aligned = threaded_map(lambda group: aligner.align(group, lexicon), groups)
        for (line, _), links in zip(backbones, aligned, strict=True):
            network = build_network(pool.tokens[line], links)
            slots = network.slots(votes[pool.rows[line]].tolist())
            self._networks[line].append((network, Search(pool.table, line, slots)))

        self._detokenisers = [
            cache(Detokeniser([texts[i] for i in ranking], pool.unit).join)
            for texts, ranking in zip(pool.texts, rankings, strict=True)
        ]
        self._unclosed = [set(map(unclosed, texts)) for texts in pool.texts]
        self._backbones = [ranking[0] for ranking in rankings]

    def decide(self, weights: Weights, n: int, explained: Container[int] = ()) -> list[Decision]:
        gains, bonuses = self._gains(weights)
        paths = n if n == 1 and not weights.whole_line else n + _RESCORED

        def decide_line(line: int, bonus: float) -> Decision:
            # The search is widened only where none of its first paths is well formed.
            found = self._decode(line, gains, bonus, weights, paths) or self._decode(
                line, gains, bonus, weights, n + 2 * _RESCORED
            )
            if not found:
                return Decision([Hypothesis(self._pool.texts[line][self._backbones[line]], 0.0)])
            scores: dict[str, float] = {}
            for each in found:
                scores.setdefault(each.text, each.score)
            slots = (
                self._explain(line, found[0], gains, bonus, weights) if line in explained else None
            )
            return Decision(normalised([*scores.items()][:n]), slots)

        return threaded_map(decide_line, range(len(bonuses)), bonuses.tolist())

    def _decode(
        self, line: int, gains: np.ndarray, bonus: float, weights: Weights, paths: int
    ) -> list[_Path]:
        """The well-formed paths of the line's networks, best first."""
        whole_votes = self._whole_votes(line) if weights.whole_line else {}
        found = []
        for network, search in self._networks[line]:
            for path, score in search.best_paths(gains, weights.votes, bonus, paths):
                tokens = tuple(filter(None, path))
                score += weights.whole_line * whole_votes.get(tokens, 0.0)
                text = self._detokenisers[line](tokens)
                # A path may not leave a bracket or quotation open unless some system did.
                if text and unclosed(text) in self._unclosed[line]:
                    found.append(_Path(score, text, network, path))
        return sorted(found, key=lambda each: -each.score)

    def _explain(
        self, line: int, best: _Path, gains: np.ndarray, bonus: float, weights: Weights
    ) -> list[Slot]:
        rows, whole_votes = self._pool.rows[line], self._whole_votes(line)
        votes = self._votes[rows].tolist()
        slots, unigram_gains = best.network.slots(votes), gains * (self._orders == 0)

        def score(path: Sequence[str]) -> PathScore:
            forced = [{token: slot[token]} for token, slot in zip(path, slots, strict=True)]
            search = Search(self._pool.table, line, forced)
            words, total = (
                search.best_paths(each, weights.votes, bonus, 1)[0][1]
                for each in (unigram_gains, gains)
            )
            whole = weights.whole_line * whole_votes.get(tuple(filter(None, path)), 0.0)
            return PathScore(words, total - words, whole)

        return explain(best.network, votes, self._pool.writers(line), best.arcs, score)

    def _whole_votes(self, line: int) -> dict[Tokens, float]:
        totals: dict[Tokens, float] = {}
        votes = self._votes[self._pool.rows[line]].tolist()
        for tokens, vote in zip(self._pool.tokens[line], votes, strict=True):
            totals[tokens] = totals.get(tokens, 0.0) + vote
        return totals
