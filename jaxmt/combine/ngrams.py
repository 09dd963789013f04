"""Every n-gram of every line's candidates, as one trie in flat arrays."""

from collections.abc import Callable, Sequence
from itertools import chain, repeat

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxmt.combine.tokens import Tokens

MAX_ORDER = 4
BOUNDARY = 0
"""The id of the token that stands before and after each sequence."""


class NgramTable:
    """A trie of each line's n-grams, and which candidates hold them.

    Node i < len(lines) is line i's root; the rest are n-grams, by order and then by parent.
    An *event* is an n-gram's k-th occurrence in a sequence. Counting events, as BLEU clips
    counts, gives no credit for saying a good phrase twice.
    """

    def __init__(self, lines: Sequence[Sequence[Tokens]]) -> None:
        self.words = ["", *sorted(set(chain.from_iterable(chain.from_iterable(lines))))]
        self.ids = {word: index for index, word in enumerate(self.words)}
        self._radix = len(self.words) + 1  # the last id is for unknown words
        tokens, sequence, line, room = self._flatten(lines)

        # A node's key is parent * radix + token, so keys are sorted and siblings adjacent.
        keys, orders, owners = [np.full(len(lines), -1)], [len(lines)], [np.arange(len(lines))]
        suffixes = [owners[0]]
        found, starts, nodes = [], np.arange(len(tokens)), line.copy()
        for order in range(1, MAX_ORDER + 1):
            starts = starts[room[starts] >= order]
            unique, first, inverse = np.unique(
                nodes[starts] * self._radix + tokens[starts + order - 1],
                return_index=True,
                return_inverse=True,
            )
            suffixes.append(nodes[starts[first] + (order > 1)])
            nodes[starts] = sum(orders) + inverse
            found.append((sequence[starts], nodes[starts]))
            keys.append(unique)
            orders.append(len(unique))
            owners.append(line[starts[first]])

        self._keys = np.concatenate(keys)
        self.parent, self.token = np.divmod(self._keys, self._radix)
        self.suffix = np.concatenate(suffixes)  # the n-gram without its first token
        self.order = np.repeat(np.arange(MAX_ORDER + 1), orders)
        self.line = np.concatenate(owners)
        self.first_child = np.searchsorted(self.parent, np.arange(len(self.parent) + 1))
        self.index_in_line = _rank_among_equals(self.line)
        self.nodes_in_line = np.bincount(self.line)

        sequence, nodes = map(np.concatenate, zip(*found, strict=True))
        repeats = _rank_among_equals(sequence * len(self.parent) + nodes)
        most = np.zeros(len(self.parent), np.int64)
        np.maximum.at(most, nodes, repeats + 1)
        self.first_event = np.concatenate([[0], np.cumsum(most)])
        self.event_node = np.repeat(np.arange(len(most)), most)
        self.holds = sparse.csr_array(
            (np.ones(len(nodes)), (sequence, self.first_event[nodes] + repeats))
        )
        """Whether each candidate, counted across lines, holds each event."""

    def occurs_in(self, lines: Sequence[Sequence[Tokens]]) -> Float[np.ndarray, "events"]:
        """1 for each event that one of its line's given sequences holds, else 0."""
        tokens, sequence, nodes, room = self._flatten(lines)
        occurs, starts = np.zeros(len(self.event_node)), np.arange(len(tokens))
        for order in range(1, MAX_ORDER + 1):
            starts = starts[room[starts] >= order]
            keys = nodes[starts] * self._radix + tokens[starts + order - 1]
            nodes[starts] = np.searchsorted(self._keys[:-1], keys)
            starts = starts[self._keys[nodes[starts]] == keys]
            known = nodes[starts]
            repeats = _rank_among_equals(sequence[starts] * len(self.parent) + known)
            events = self.first_event[known] + repeats
            occurs[events[events < self.first_event[known + 1]]] = 1
        return occurs

    def fold(self, values: np.ndarray, merge: Callable[..., np.ndarray]) -> np.ndarray:
        """Extends the unigrams' `values` to every node, by merging its prefix's and suffix's."""
        values = values.copy()
        for order in range(2, MAX_ORDER + 1):
            nodes = self.order == order
            values[nodes] = merge(values[self.parent[nodes]], values[self.suffix[nodes]])
        return values

    def spread(self, measure: Callable[[str], int], merge: Callable[..., np.ndarray]) -> np.ndarray:
        """Each event's merged measure of its words."""
        by_word = np.array([*map(measure, self.words), 0])
        return self.fold(by_word[self.token], merge)[self.event_node]

    def _flatten(self, lines: Sequence[Sequence[Tokens]]) -> tuple[np.ndarray, ...]:
        """For each position: its token, sequence and line, and the tokens left from there on."""
        sequences = [("", *tokens, "") for line in lines for tokens in line]
        lengths = np.array([len(tokens) for tokens in sequences])
        ids = map(self.ids.get, chain.from_iterable(sequences), repeat(len(self.words)))
        tokens = np.fromiter(ids, np.int64)
        sequence = np.repeat(np.arange(len(sequences)), lengths)
        line = np.repeat(np.arange(len(lines)), [len(line) for line in lines])[sequence]
        return tokens, sequence, line, np.cumsum(lengths)[sequence] - np.arange(len(tokens))


def _rank_among_equals(values: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
    """How many equal values come before each value."""
    order = np.argsort(values, kind="stable")
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return ranks
