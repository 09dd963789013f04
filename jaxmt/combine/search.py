"""Beam search through confusion networks, scored by votes, a word bonus and n-gram gains."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxmt.combine.network import SKIP
from jaxmt.combine.ngrams import BOUNDARY, MAX_ORDER, NgramTable
from jaxmt.io.cache import cached_njit

BEAM = 16
_SKIP = -1
_UNKNOWN = -1


class Search:
    """One line's network in flat arrays, ready to decode under many weights."""

    def __init__(self, table: NgramTable, line: int, slots: Sequence[dict[str, float]]) -> None:
        self._table, self._line = table, line
        tokens = [table.ids[token] if token else _SKIP for slot in slots for token in slot]
        self._tokens = np.array([BOUNDARY, *tokens, BOUNDARY])
        self._votes_against = 1 - np.array(
            [1, *(vote for slot in slots for vote in slot.values()), 1]
        )
        self._first_arc = np.cumsum([0, 1, *map(len, slots), 1])

    def best_paths(
        self, gains: Float[np.ndarray, "events"], vote_weight: float, word_bonus: float, n: int
    ) -> list[tuple[list[str], float]]:
        """Up to n paths that spell different things, best first: a token or SKIP for each slot."""
        table = self._table
        paths, totals = _search(
            self._line,
            self._first_arc,
            self._tokens,
            word_bonus * (self._tokens > BOUNDARY) - vote_weight * self._votes_against,
            table.first_child,
            table.token,
            table.first_event,
            table.index_in_line,
            gains,
            table.nodes_in_line[self._line],
            max(BEAM, 2 * n),
            n,
        )
        return [
            ([SKIP if token == _SKIP else table.words[token] for token in path], total)
            for path, total in zip(paths[:n, 1:-1].tolist(), totals.tolist(), strict=False)
        ]


@cached_njit(nogil=True)
def _search(
    root: int,
    first_arc: np.ndarray,
    arc_tokens: np.ndarray,
    arc_scores: np.ndarray,
    first_child: np.ndarray,
    node_tokens: np.ndarray,
    first_event: np.ndarray,
    index_in_line: np.ndarray,
    gains: np.ndarray,
    nodes: int,
    beam: int,
    n: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Beam search. Each path counts the n-grams it has used, so that gains are clipped exactly."""
    slots = len(first_arc) - 1
    # Two halves, for the paths before and after a slot. The spare row holds the path on trial.
    scores, spellings = np.zeros((2, beam + 1)), np.zeros((2, beam + 1), np.int64)
    suffixes = np.zeros((2, beam + 1, MAX_ORDER + 1), np.int64)  # trie nodes, by order
    used = np.zeros((2, beam, nodes), np.int16)
    parents, tokens = np.zeros((slots, beam + 1), np.int64), np.zeros((slots, beam + 1), np.int64)
    states, ranking = np.zeros(beam + 1, np.int64), np.zeros((2, beam + 1), np.int64)
    for order in range(MAX_ORDER + 1):
        suffixes[0, 0, order] = _UNKNOWN if order else root
    alive = 1
    for slot in range(slots):
        old, new, kept = slot % 2, 1 - slot % 2, 0
        for row in range(beam + 1):
            ranking[new, row] = row
        for rank in range(alive):
            parent = ranking[old, rank]
            for arc in range(first_arc[slot], first_arc[slot + 1]):
                row, token = ranking[new, kept], arc_tokens[arc]
                score, state = scores[old, parent] + arc_scores[arc], root
                suffixes[new, row, 0] = root
                for order in range(1, MAX_ORDER + 1):
                    node = suffixes[old, parent, order]
                    if token != _SKIP:
                        node = _child(
                            suffixes[old, parent, order - 1], token, first_child, node_tokens
                        )
                        if node != _UNKNOWN:
                            event = first_event[node] + used[old, rank, index_in_line[node]]
                            if event < first_event[node + 1]:
                                score += gains[event]
                    suffixes[new, row, order] = node
                    if node != _UNKNOWN and order < MAX_ORDER:
                        state = node
                if kept == beam and score <= scores[new, ranking[new, beam - 1]]:
                    continue
                spelling = spellings[old, parent]
                if token != _SKIP:
                    spelling = spelling * 6364136223846793005 + token + 1
                # It displaces a path spelt the same, or the n-th best that ends the same way.
                place, alike = kept, 0
                for other in range(kept):
                    rival = ranking[new, other]
                    alike += states[rival] == state
                    if alike == n or spellings[new, rival] == spelling:
                        place = other
                        break
                if place < kept and score <= scores[new, ranking[new, place]]:
                    continue
                scores[new, row], spellings[new, row], states[row] = score, spelling, state
                parents[slot, row], tokens[slot, row] = parent * (beam + 1) + rank, token
                ranking[new, kept] = ranking[new, place]
                if place == kept and kept < beam:
                    kept += 1
                while place > 0 and scores[new, ranking[new, place - 1]] < score:
                    ranking[new, place] = ranking[new, place - 1]
                    place -= 1
                ranking[new, place] = row
        alive = kept
        for rank in range(alive):
            row = ranking[new, rank]
            counts, before = used[new, rank], used[old, parents[slot, row] % (beam + 1)]
            for index in range(nodes):
                counts[index] = before[index]
            for order in range(1, MAX_ORDER + 1):
                if tokens[slot, row] != _SKIP and suffixes[new, row, order] != _UNKNOWN:
                    counts[index_in_line[suffixes[new, row, order]]] += 1

    paths, totals = np.zeros((alive, slots), np.int64), np.zeros(alive)
    for rank in range(alive):
        row = ranking[slots % 2, rank]
        totals[rank] = scores[slots % 2, row]
        for slot in range(slots - 1, -1, -1):
            paths[rank, slot] = tokens[slot, row]
            row = parents[slot, row] // (beam + 1)
    return paths, totals


@cached_njit(inline="always")
def _child(node: int, token: int, first_child: np.ndarray, node_tokens: np.ndarray) -> int:
    if node == _UNKNOWN:
        return _UNKNOWN
    low, high = first_child[node], first_child[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if node_tokens[middle] == token:
            return middle
        if node_tokens[middle] < token:
            low = middle + 1
        else:
            high = middle
    return _UNKNOWN
