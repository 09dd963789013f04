"""The distinct candidates of each line, and each system's posterior over them."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Float
from scipy import sparse

from jaxmt.combine.ngrams import NgramTable
from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.system import MAX_RANK, Outputs
from jaxmt.combine.tokens import Unit, tokenise
from jaxmt.combine.wrappers import unwrapped
from jaxmt.errors import UserError
from jaxmt.io.parallel import check_line_counts
from jaxmt.nbest import Hypothesis, NBest, first_choices

Posterior = Literal["ranks"] | float
"""How an n-best list shares its system's vote: by 1 / rank ** 2, or by softmax(scale * score)."""

MAX_TOKENS = 5_000
# Such as ref.en, ref-A.en, refB.txt, ref0 or test.ref, but not refined.en or ref-free.en.
_REFERENCE_NAME = re.compile(r"(?:^|[/._-])ref(?:erence)?s?[_-]?[a-d\d]?(?:\.[\w.]*)?$", re.I)


def one_best(lines: Sequence[str]) -> list[NBest]:
    """Plain output as lists of one candidate."""
    return [[Hypothesis(line, 0.0)] for line in lines]


def count_lines(outputs: Outputs, unit: Unit) -> int:
    """The number of lines, once the outputs are found fit to combine."""
    if not outputs:
        raise UserError("There is no output to combine.")
    for name in filter(_REFERENCE_NAME.search, outputs):
        raise UserError(f"{name} is named as a reference; take it from the systems, or rename it.")
    check_line_counts({name: len(lists) for name, lists in outputs.items()})
    for name, lists in outputs.items():
        for number, candidates in enumerate(lists, 1):
            for text, _ in candidates:
                if len(text) > MAX_TOKENS and len(tokenise(text, unit)) > MAX_TOKENS:
                    raise UserError(f"{name}, line {number}, has over {MAX_TOKENS:,} {unit}s.")
    return len(next(iter(outputs.values())))


class Pool:
    """The union of the systems' candidates, sorted by text so that their order does not matter."""

    def __init__(self, systems: Sequence[Sequence[NBest]], unit: Unit, quotes: QuoteStyle) -> None:
        self.unit = unit
        self.texts: list[list[str]] = []
        starts, entries = [0], []
        for lists in map(_voting_lists, zip(*systems, strict=True)):
            lists = _without_wrappers(lists) if unit == "word" else lists
            texts = {text: text for candidates in lists for text, _ in candidates}
            if len(texts) > 1:
                texts = {text: quotes.apply(text) for text in texts}
            distinct = sorted(set(texts.values()))
            rows = {text: row for row, text in enumerate(distinct, starts[-1])}
            entries += [
                (rows[texts[text]], system, rank, score - candidates[0].score if rank > 1 else 0)
                for system, candidates in enumerate(lists)
                for rank, (text, score) in enumerate(candidates, 1)
            ]
            self.texts.append(distinct)
            starts.append(starts[-1] + len(distinct))

        self.tokens = [[tokenise(text, unit) for text in texts] for texts in self.texts]
        self.table = NgramTable(self.tokens)
        self.rows = list(map(slice, starts, starts[1:]))
        """Where each line's candidates lie in arrays over all candidates."""
        self.line = np.repeat(np.arange(len(self.texts)), np.diff(starts))
        self.lengths = np.array([len(tokens) for line in self.tokens for tokens in line])
        self._entries = np.array(entries, float).T
        self._shape = (starts[-1], len(systems))

    @property
    def has_lists(self) -> bool:
        return bool(self._entries[2].max() > 1)

    def shares(self, posterior: Posterior) -> Float[np.ndarray, "candidates systems"]:
        """Each system's probability for each candidate. One that abstains follows the rest."""
        rows, systems, ranks, behind = self._entries
        weights = (
            ranks**-2
            if posterior == "ranks"
            else np.exp(posterior * np.fmax(behind, -50).clip(max=0))
        )
        shares = sparse.coo_array((weights, (rows.astype(int), systems.astype(int))), self._shape)
        totals = self.sum_by_line(shares.toarray())[self.line]
        voted = totals > 0
        normalised = shares.toarray() / np.where(voted, totals, 1)
        return np.where(voted, normalised, (normalised.sum(1) / voted.sum(1))[:, None])

    def writers(self, line: int) -> list[set[int]]:
        """The systems that listed each of a line's candidates."""
        rows, systems = self._entries[:2]
        span = range(self.rows[line].start, self.rows[line].stop)
        return [set(systems[rows == row].astype(int).tolist()) for row in span]

    def sum_by_line(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, [rows.start for rows in self.rows])


def _without_wrappers(lists: Sequence[NBest]) -> list[NBest]:
    firsts = first_choices(lists)
    others = ([*filter(None, firsts[:at] + firsts[at + 1 :])] for at in range(len(lists)))
    return [
        [Hypothesis(unwrapped(text, theirs), score) for text, score in candidates]
        for candidates, theirs in zip(lists, others, strict=True)
    ]


def _voting_lists(lists: Sequence[NBest]) -> Sequence[NBest]:
    """The candidates that vote. A blank answer abstains, unless most systems give it."""
    blanks = [
        candidates[:1] for candidates in lists if candidates and not candidates[0].text.strip()
    ]
    answers = [[c for c in candidates[:MAX_RANK] if c.text.strip()] for candidates in lists]
    if len(blanks) > len(lists) / 2 or not any(answers):
        return [blanks[0] if blanks else [Hypothesis("", 0.0)]] * len(lists)
    return answers
