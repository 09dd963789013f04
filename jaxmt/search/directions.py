"""Decoding with models that write in either direction, and jointly with both (Liu et al. 2016).

Everything goes in and comes out in reading order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmt.config.settings import DecodeConfig
from jaxmt.data.sequences import Sequences
from jaxmt.data.shortlist import Shortlist
from jaxmt.errors import UserError
from jaxmt.search.batched import rescore_lines, score_lines, search_lines
from jaxmt.search.candidates import Candidate
from jaxmt.search.scorers import Scorer

Sides = tuple[Sequences, ...]


class DirectedScorer(NamedTuple):
    """A scorer, and the direction in which it reads and writes."""

    scorer: Scorer
    right_to_left: bool
    share: float = 1  # of a joint score
    shortlisted: tuple[Scorer, Shortlist] | None = None  # the same, held to a shortlist

    def in_direction(self, sides: Sequence[Sequences]) -> Sides:
        return tuple(side.in_direction(self.right_to_left) for side in sides)

    def search(
        self, sources: Sides, config: DecodeConfig, batch_size: int | None, keep: int
    ) -> list[list[Candidate]]:
        is_short = config.shortlist and not config.samples  # a sample may be any token
        scorer, shortlist = (is_short and self.shortlisted) or (self.scorer, None)
        found = search_lines(
            scorer, self.in_direction(sources), config, batch_size, keep, shortlist
        )
        if not self.right_to_left:
            return found
        return [[one._replace(ids=one.ids[::-1]) for one in line] for line in found]


def search_jointly(
    scorers: Sequence[DirectedScorer],
    sources: Sides,
    config: DecodeConfig,
    batch_size: int | None,
    keep: int,
) -> list[list[Candidate]]:
    """The best of both directions' candidates, by the weighted mean of both their scores."""
    if len(scorers) == 1:
        return scorers[0].search(sources, config, batch_size, keep)
    if config.samples:
        raise UserError("Models of opposite directions cannot sample together; leave one out.")
    pooled: list[dict[tuple[int, ...], Candidate]] = [{} for _ in range(len(sources[0]))]
    for own, other in scorers, scorers[::-1]:
        found = own.search(sources, config, batch_size, config.beam)
        # Empty candidates fill each list to the beam.
        lists = [[one.ids for one in line] + [[]] * (config.beam - len(line)) for line in found]
        *read, written = other.in_direction([*sources, Sequences.join(lists)])
        totals = rescore_lines(other.scorer, (*read,), written, config.beam, batch_size)
        for pool, line, other_totals in zip(pooled, found, totals, strict=True):
            for one, total in zip(line, other_totals, strict=False):
                other_score = total / (len(one.ids) + 1) ** config.length_penalty
                joint = own.share * one.score + other.share * other_score
                pool.setdefault(tuple(one.ids), one._replace(score=joint))
    return [sorted(pool.values(), key=lambda one: -one.score)[:keep] for pool in pooled]


def score_jointly(
    scorers: Sequence[DirectedScorer], sides: Sides, batch_size: int | None
) -> list[float]:
    """Each target's total log-probability, as a weighted mean. The targets are the last side."""
    totals = np.zeros(len(sides[0]))
    for one in scorers:
        *read, written = one.in_direction(sides)
        totals += one.share * np.array(score_lines(one.scorer, (*read,), written, batch_size))
    return totals.tolist()
