"""Why a path through a confusion network took each of its arcs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxmt.combine.network import SKIP, Network

REASONS = {
    "phrase": "it forms likelier phrases with the words around it",
    "word": "it is likelier to be in a reference, by the systems' whole answers and any dev set",
    "shorter": "the word is too unlikely to be worth its length",
    "longer": "it is likely enough to be worth its length",
    "whole": "the answer as a whole has more votes",
    "form": "the search rejected that path, as it does one that leaves a bracket or quotation open",
}


class Arc(NamedTuple):
    token: str  # or SKIP
    vote: float
    systems: list[int]  # those with a candidate that takes it


class Slot(NamedTuple):
    """A slot's arcs, by falling vote, and the one that the best path took."""

    arcs: list[Arc]
    chosen: Arc
    reason: str  # why it beat `arcs[0]`, or "" if no arc has more votes


class PathScore(NamedTuple):
    """The parts of the score that the decoder maximises."""

    words: float  # unigram gains, the word bonus and the slots' votes
    phrases: float  # the gains of longer n-grams
    whole: float  # the votes for the answer as a whole


def explain(
    network: Network,
    votes: Sequence[float],
    writers: Sequence[set[int]],
    path: Sequence[str],
    score: Callable[[Sequence[str]], PathScore],
) -> list[Slot]:
    """Describe each slot. `votes` and `writers` are those of the network's hypotheses.

    Where the path went against the vote, it is scored again with the most voted arc in that slot,
    and the part of the score that falls furthest is the reason.
    """
    slots, ours = [], score(path)
    for at, tally in enumerate(network.slots(votes)):
        systems: dict[str, set[int]] = {token: set() for token in tally}
        for row, own in zip(network.rows, writers, strict=True):
            systems[row[at]] |= own
        arcs = [Arc(token, vote, sorted(systems[token])) for token, vote in tally.items()]
        arcs.sort(key=lambda arc: (-round(arc.vote, 6), arc.token != path[at]))
        chosen = next(arc for arc in arcs if arc.token == path[at])
        reason = ""
        if chosen is not arcs[0]:
            theirs = score([*path[:at], arcs[0].token, *path[at + 1 :]])
            reason = REASONS[_reason(ours, theirs, chosen.token, arcs[0].token)]
        slots.append(Slot(arcs, chosen, reason))
    return slots


def _reason(ours: PathScore, theirs: PathScore, chosen: str, favourite: str) -> str:
    if sum(theirs) > sum(ours) + 1e-9:
        return "form"
    word = "shorter" if chosen == SKIP else "longer" if favourite == SKIP else "word"
    leads = {key: a - b for key, a, b in zip([word, "phrase", "whole"], ours, theirs, strict=True)}
    return max(leads, key=leads.__getitem__)
