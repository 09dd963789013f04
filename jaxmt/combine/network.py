"""Confusion networks: a row of slots, each holding the tokens that compete for one place."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from jaxmt.combine.align.links import UNLINKED, Links
from jaxmt.combine.tokens import Tokens

SKIP = ""
"""The arc of a hypothesis that has nothing in a slot."""


class Network(NamedTuple):
    """`rows[h][s]` is hypothesis h's token in slot s, or SKIP."""

    rows: list[list[str]]

    def slots(self, weights: Sequence[float]) -> list[dict[str, float]]:
        """Each slot's arcs, with the summed weight of the hypotheses that take them."""
        slots = []
        for column in zip(*self.rows, strict=True):
            votes: dict[str, float] = {}
            for token, weight in zip(column, weights, strict=True):
                votes[token] = votes.get(token, 0.0) + weight
            slots.append(votes)
        return slots


def build_network(hypotheses: Sequence[Tokens], links: Sequence[Links]) -> Network:
    """Reorder each hypothesis to the backbone. An unlinked token follows its left neighbour."""
    size = 1 + int(np.concatenate(links).max())
    columns = [[SKIP] * len(hypotheses) for _ in range(size)]
    gaps: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row, (tokens, positions) in enumerate(zip(hypotheses, links, strict=True)):
        gap = 0
        for token, position in zip(tokens, positions.tolist(), strict=True):
            if position == UNLINKED:
                gaps[gap][row].append(token)
            else:
                columns[position][row] = token
                gap = position + 1
    for gap in sorted(gaps, reverse=True):
        columns[gap:gap] = _insertion_columns(gaps[gap], len(hypotheses))
    return Network([[column[row] for column in columns] for row in range(len(hypotheses))])


def _insertion_columns(insertions: dict[int, list[str]], height: int) -> list[list[str]]:
    """Slots for the tokens inserted at one place. Equal tokens share a slot if order allows."""
    words: list[str] = []
    columns: list[list[str]] = []
    for row, tokens in insertions.items():
        for kind, start, _, first, last in reversed(Indel.opcodes(words, tokens).as_list()):
            if kind == "insert":
                words[start:start] = tokens[first:last]
                columns[start:start] = [[SKIP] * height for _ in range(first, last)]
            for offset, token in enumerate(tokens[first:last]):
                columns[start + offset][row] = token
    return columns
