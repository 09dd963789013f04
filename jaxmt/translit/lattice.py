"""Lattice search: the best distinct spellings of names, under units' scores and an n-gram model.

A forward beam search builds the lattice, merging paths that reach one n-gram state. An A* search
then reads it backwards, with the forward scores as its exact heuristic.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from jaxmt.translit.kneser_ney import NgramModel, advance
from jaxmt.translit.strings import END, HASH_BASE
from jaxmt.translit.units import Spans, UnitTable

BEAM = 12
MARGIN = 12.0
"""A path is dropped once it falls these nats behind the best that has read as much."""

_END = ord(END)
_NONE = -1


class UnitLanguage(NamedTuple):
    """An n-gram model, and the tokens that it reads for each unit."""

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


def search(
    table: UnitTable,
    language: UnitLanguage,
    spans: Spans,
    scores: Float[np.ndarray, "scores"],
    first_score: Int[np.ndarray, "spans"],
    n: int,
    beam: int = BEAM,
    margin: float = MARGIN,
) -> Paths:
    """A span's k-th unit adds `scores[first_score[span] + k]` to a path."""
    first_arc = np.append(0, np.cumsum(spans.unit_count))[spans.first_span[spans.first_position]]
    counts, totals, units = _search(
        *spans[1:],
        scores,
        first_score,
        table.targets,
        table.first_target,
        *language.model,
        language.model.start,
        *language[1:],
        n,
        beam,
        margin,
        1 + beam * int(np.diff(first_arc).max()),
    )
    text = _spell(units, table.targets, table.first_target).tobytes().decode("utf-32-le")
    return Paths(np.append(0, np.cumsum(counts)), totals, units, text.split(END)[:-1])


@njit(cache=True, nogil=True)
def _search(
    first_position: np.ndarray,
    first_span: np.ndarray,
    span_start: np.ndarray,
    first_unit: np.ndarray,
    unit_count: np.ndarray,
    scores: np.ndarray,
    first_score: np.ndarray,
    targets: np.ndarray,
    first_target: np.ndarray,
    ngram_tokens: np.ndarray,
    ngram_links: np.ndarray,
    ngram_weights: np.ndarray,
    start_state: int,
    unit_tokens: np.ndarray,
    first_token: np.ndarray,
    ngram_weight: float,
    n: int,
    beam: int,
    margin: float,
    room: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    names, positions = len(first_position) - 1, first_position[-1]
    counts, totals = np.zeros(names, np.int64), np.empty(names * n)
    steps, paths, step = np.empty(positions * n, np.int64), 0, 0
    # A node: its n-gram state, last incoming edge, best score, and the log-sum of its paths.
    state, last_edge = np.empty(room, np.int64), np.empty(room, np.int64)
    best, total = np.empty(room), np.empty(room)
    # An edge: the node it leaves, its unit, the edge before it into the same node, and its score.
    edges, gain = np.empty((room, 3), np.int64), np.empty(room)
    node_of = np.zeros(len(ngram_tokens), np.int32)
    kept, kept_count = (
        np.empty((positions + 1, beam + 1), np.int32),
        np.zeros(positions + 1, np.int64),
    )

    for name in range(names):
        first, stop = first_position[name], first_position[name + 1]
        state[0], best[0], total[0], kept[first, 0], kept_count[first] = start_state, 0, 0, 0, 1
        nodes, edge = 1, 0
        for position in range(first, stop):
            fresh, top = nodes, -np.inf
            for span in range(first_span[position], first_span[position + 1]):
                for rank in range(kept_count[span_start[span]]):
                    origin = kept[span_start[span], rank]
                    for k in range(unit_count[span]):
                        unit, score = first_unit[span] + k, scores[first_score[span] + k]
                        reached, floor = state[origin], top - margin - best[origin]
                        for index in range(first_token[unit], first_token[unit + 1]):
                            if score < floor:
                                break
                            log_probability, reached = advance(
                                ngram_tokens,
                                ngram_links,
                                ngram_weights,
                                reached,
                                unit_tokens[index],
                            )
                            score += ngram_weight * log_probability
                        if score < floor:
                            continue
                        node = node_of[reached]
                        if not (fresh <= node < nodes and state[node] == reached):
                            node, nodes = nodes, nodes + 1
                            node_of[reached], state[node] = node, reached
                            best[node], last_edge[node] = -np.inf, _NONE
                        edges[edge, 0], edges[edge, 1], edges[edge, 2] = (
                            origin,
                            unit,
                            last_edge[node],
                        )
                        gain[edge], last_edge[node], edge = score, edge, edge + 1
                        best[node] = max(best[node], best[origin] + score)
                        top = max(top, best[node])
            kept_count[position + 1] = _keep(fresh, nodes, best, top - margin, kept[position + 1])
            for rank in range(kept_count[position + 1]):
                node = kept[position + 1, rank]
                mass, each = 0.0, last_edge[node]
                while each != _NONE:
                    mass += np.exp(total[edges[each, 0]] + gain[each] - best[node])
                    each = edges[each, 2]
                total[node] = best[node] + np.log(mass)
        if kept_count[stop]:
            final = kept[stop, 0]
            counts[name], step = _best_paths(
                final, last_edge, best, edges, gain, targets, first_target,
                totals[paths : paths + n], steps, step,
            )  # fmt: skip
            for _ in range(counts[name]):
                totals[paths], paths = totals[paths] - total[final], paths + 1
    return counts, totals[:paths], steps[:step]


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _best_paths(
    final: int,
    last_edge: np.ndarray,
    best: np.ndarray,
    edges: np.ndarray,
    gain: np.ndarray,
    targets: np.ndarray,
    first_target: np.ndarray,
    totals: np.ndarray,
    steps: np.ndarray,
    step: int,
) -> tuple[int, int]:
    """Fills `totals` and `steps`; returns the number of paths, and the next free step."""
    n, found = len(totals), 0
    # An ending is a path from some node to the last: its first edge, and the ending after that.
    endings, spellings = [(_NONE, _NONE)], [0]
    visited = [(_NONE, 0)]
    heap = [(0.0, _NONE, _NONE)]
    heap.pop()
    node, ending, score = np.int64(final), 0, best[final]
    while True:
        if node == 0:
            totals[found], found = score, found + 1
            while ending:
                edge, ending = endings[ending]
                steps[step], step = edges[edge, 1], step + 1
        else:
            edge = last_edge[node]
            while edge != _NONE:
                loss = best[node] - best[edges[edge, 0]] - gain[edge]
                heapq.heappush(heap, (loss - score, edge, ending))
                edge = edges[edge, 2]
        while True:
            if found == n or not heap:
                return found, step
            cost, edge, ending = heapq.heappop(heap)
            node, unit, spelling = edges[edge, 0], edges[edge, 1], spellings[ending]
            for index in range(first_target[unit + 1] - 1, first_target[unit] - 1, -1):
                spelling = spelling * HASH_BASE + targets[index]
            # A worse way to spell the same ending from the same node adds nothing.
            if (node, spelling) not in visited:
                break
        visited.append((node, spelling))
        endings.append((edge, ending))
        spellings.append(spelling)
        ending, score = len(endings) - 1, -cost


@njit(cache=True, nogil=True)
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
