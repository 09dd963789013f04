"""Lattice search: the best distinct spellings of names, under units' scores and an n-gram model.

A forward beam search builds the lattice, merging paths that reach one n-gram state. An A* search
then reads it backwards, with the forward scores as its exact heuristic.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxmt.io.cache import cached_njit
from jaxmt.translit.kneser_ney import NgramModel, advance
from jaxmt.translit.strings import END, HASH_BASE
from jaxmt.translit.units import Spans, UnitTable

BEAM = 12
MARGIN = 11.0
"""A path is dropped once it falls these nats behind the best that has read as much."""

_END = ord(END)
_NONE = -1


class UnitLanguageModel(NamedTuple):
    """An n-gram model, and the one or more tokens that it reads for each unit."""

    model: NgramModel
    tokens: Int[np.ndarray, "tokens"]
    first_token: Int[np.ndarray, "units+1"]
    weight: float = 1.0


class Paths(NamedTuple):
    """Each name's paths, best first, in flat arrays."""

    first_path: Int[np.ndarray, "names+1"]
    scores: Float[np.ndarray, "paths"]  # log-probabilities among all the lattice's paths
    units: Int[np.ndarray, "steps"]  # each path ends with unit 0
    texts: Sequence[str]


class _Lattice(NamedTuple):
    """Room for one name's lattice. Node 0 is its start."""

    state: Int[np.ndarray, "nodes"]
    best: Float[np.ndarray, "nodes"]  # the score of the best path to it
    total: Float[np.ndarray, "nodes"]  # the log-sum of all paths to it
    last_edge: Int[np.ndarray, "nodes"]
    origin: Int[np.ndarray, "edges"]
    unit: Int[np.ndarray, "edges"]
    gain: Float[np.ndarray, "edges"]
    sibling: Int[np.ndarray, "edges"]  # the edge before it into the same node
    kept: Int[np.ndarray, "positions beam+1"]  # the nodes that survive, best first
    kept_count: Int[np.ndarray, "positions"]
    node_of: Int[np.ndarray, "states"]  # the newest node in each n-gram state


def search(
    table: UnitTable,
    lm: UnitLanguageModel,
    spans: Spans,
    scores: Float[np.ndarray, "scores"],
    first_score: Int[np.ndarray, "spans"],
    n: int,
    beam: int = BEAM,
    margin: float = MARGIN,
) -> Paths:
    """Find each name's n best paths. A span's k-th unit adds `scores[first_score[span] + k]`."""
    first_arc = np.append(0, np.cumsum(spans.unit_count))[spans.first_span[spans.first_position]]
    room = 1 + beam * int(np.diff(first_arc).max())
    positions = 1 + int(np.diff(spans.first_position).max())
    state, last_edge, origin, unit, sibling = np.zeros((5, room), int)
    best, total, gain = np.zeros((3, room))
    kept, kept_count = np.zeros((positions, beam + 1), int), np.zeros(positions, int)
    node_of = np.zeros(len(lm.model.tokens), np.int32)
    lattice = _Lattice(
        state, best, total, last_edge, origin, unit, gain, sibling, kept, kept_count, node_of
    )
    state[0], kept_count[0] = lm.model.start, 1
    targets = table.targets, table.first_target
    counts, totals, units = _search(lattice, lm, spans, scores, first_score, *targets, n, margin)
    text = _spell(units, *targets).tobytes().decode("utf-32-le")
    return Paths(np.append(0, np.cumsum(counts)), totals, units, text.split(END)[:-1])


@cached_njit(nogil=True)
def _search(
    lattice: _Lattice,
    lm: UnitLanguageModel,
    spans: Spans,
    scores: np.ndarray,
    first_score: np.ndarray,
    targets: np.ndarray,
    first_target: np.ndarray,
    n: int,
    margin: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    names = len(spans.first_position) - 1
    counts, totals = np.zeros(names, np.int64), np.empty(names * n)
    steps, paths, step = np.empty(len(spans.codes) * n, np.int64), 0, 0
    for name in range(names):
        final = _build(lattice, lm, spans, scores, first_score, name, margin)
        if final != _NONE:
            own = totals[paths : paths + n]
            counts[name], step = _best_paths(
                lattice, final, targets, first_target, own, steps, step
            )
            paths += counts[name]
    return counts, totals[:paths], steps[:step]


@cached_njit(nogil=True)
def _build(
    lattice: _Lattice,
    lm: UnitLanguageModel,
    spans: Spans,
    scores: np.ndarray,
    first_score: np.ndarray,
    name: int,
    margin: float,
) -> int:
    """Fills the lattice for one name, and returns its last node."""
    state, best, total, last_edge, origins, units, gains, siblings, kept, kept_count, node_of = (
        lattice
    )
    (ngrams, links, weights), tokens, first_token, weight = lm
    _, first_position, first_span, starts, first_units, unit_counts = spans
    first, stop = first_position[name], first_position[name + 1]
    nodes, edge = 1, 0
    for position in range(first, stop):
        fresh, top = nodes, -np.inf
        for span in range(first_span[position], first_span[position + 1]):
            for rank in range(kept_count[starts[span] - first]):
                origin = kept[starts[span] - first, rank]
                # A span's units often differ only in their last token, so the rest is read once.
                stem, stem_length, stem_score, stem_state = 0, 0, 0.0, state[origin]
                for k in range(unit_counts[span]):
                    unit, score = first_units[span] + k, scores[first_score[span] + k]
                    low, last = first_token[unit], first_token[unit + 1] - 1
                    same = stem_length == last - low
                    for offset in range(stem_length if same else 0):
                        same &= tokens[low + offset] == tokens[stem + offset]
                    if not same:
                        stem, stem_length = low, last - low
                        stem_score, stem_state = 0.0, state[origin]
                        for index in range(low, last):
                            term, stem_state = advance(
                                ngrams, links, weights, stem_state, tokens[index]
                            )
                            stem_score += weight * term
                    score += stem_score
                    if best[origin] + score < top - margin:
                        continue
                    term, reached = advance(ngrams, links, weights, stem_state, tokens[last])
                    score += weight * term
                    if best[origin] + score < top - margin:
                        continue
                    node = node_of[reached]
                    if not (fresh <= node < nodes and state[node] == reached):
                        node, nodes = nodes, nodes + 1
                        node_of[reached], state[node] = node, reached
                        best[node], last_edge[node] = -np.inf, _NONE
                    origins[edge], units[edge], gains[edge] = origin, unit, score
                    siblings[edge], last_edge[node], edge = last_edge[node], edge, edge + 1
                    best[node] = max(best[node], best[origin] + score)
                    top = max(top, best[node])
        read = position + 1 - first
        kept_count[read] = _keep(fresh, nodes, best, top - margin, kept[read])
        for rank in range(kept_count[read]):
            node = kept[read, rank]
            mass, each = 0.0, last_edge[node]
            while each != _NONE:
                mass += np.exp(total[origins[each]] + gains[each] - best[node])
                each = siblings[each]
            total[node] = best[node] + np.log(mass)
    return kept[stop - first, 0] if kept_count[stop - first] else _NONE


@cached_njit(nogil=True)
def _keep(first: int, stop: int, best: np.ndarray, floor: float, ranking: np.ndarray) -> int:
    """Ranks the best nodes, and says how many are kept. The last place of `ranking` is spare."""
    count = 0
    for node in range(first, stop):
        if best[node] >= floor:
            place = count
            while place and best[ranking[place - 1]] < best[node]:
                ranking[place], place = ranking[place - 1], place - 1
            ranking[place], count = node, min(count + 1, len(ranking) - 1)
    return count


@cached_njit(nogil=True)
def _best_paths(
    lattice: _Lattice,
    final: int,
    targets: np.ndarray,
    first_target: np.ndarray,
    totals: np.ndarray,
    steps: np.ndarray,
    step: int,
) -> tuple[int, int]:
    """Fills `totals` and `steps`; returns the number of paths, and the next free step."""
    _, best, total, last_edge, origins, units, gains, siblings = lattice[:8]
    n, found = len(totals), 0
    # An ending is a path from some node to the last: its first edge, and the ending after that.
    endings, spellings = [(_NONE, _NONE)], [0]
    visited = [(_NONE, 0)]
    heap = [(0.0, _NONE, _NONE)]
    heap.pop()
    node, ending, score = np.int64(final), 0, best[final] - total[final]
    while True:
        if node == 0:
            totals[found], found = score, found + 1
            while ending:
                edge, ending = endings[ending]
                steps[step], step = units[edge], step + 1
        else:
            edge = last_edge[node]
            while edge != _NONE:
                loss = best[node] - best[origins[edge]] - gains[edge]
                heapq.heappush(heap, (loss - score, edge, ending))
                edge = siblings[edge]
        while True:
            if found == n or not heap:
                return found, step
            cost, edge, ending = heapq.heappop(heap)
            node, unit, spelling = origins[edge], units[edge], spellings[ending]
            for index in range(first_target[unit + 1] - 1, first_target[unit] - 1, -1):
                spelling = spelling * HASH_BASE + targets[index]
            # A worse way to spell the same ending from the same node adds nothing.
            if (node, spelling) not in visited:
                break
        visited.append((node, spelling))
        endings.append((edge, ending))
        spellings.append(spelling)
        ending, score = len(endings) - 1, -cost


@cached_njit(nogil=True)
def _spell(units: np.ndarray, targets: np.ndarray, first_target: np.ndarray) -> np.ndarray:
    size = 0
    for unit in units:
        size += first_target[unit + 1] - first_target[unit] + (unit == 0)
    codes, size = np.empty(size, np.uint32), 0
    for unit in units:
        for index in range(first_target[unit], first_target[unit + 1]):
            codes[size], size = targets[index], size + 1
        if unit == 0:
            codes[size], size = _END, size + 1
    return codes
