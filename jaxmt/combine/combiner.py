"""A combination's settings, tuned or not: apply them, save them, load them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from jaxmt.combine.agreement import PRIOR, Agreement, NgramFeatures
from jaxmt.combine.align import ALIGNERS, AlignerName
from jaxmt.combine.align.links import Lexicon
from jaxmt.combine.decoders import Decision, MBRSelector, NetworkDecoder, Weights
from jaxmt.combine.pool import Pool, Posterior, count_lines
from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.system import Merger, Outputs
from jaxmt.combine.tokens import Unit
from jaxmt.errors import UserError
from jaxmt.nbest import NBest, first_choices

Method = Literal["network", "mbr"]

BLOCK_LINES = 2_000
"""Lines decoded at once, which bounds memory. With no lexicon, an aligner learns from a block."""


@dataclass(frozen=True)
class Combiner(Merger):
    """Merges systems' outputs. It is made by `tune`, or by one of the class methods."""

    systems: tuple[str, ...]
    agreement: Agreement
    method: Method = "network"
    aligner: AlignerName = "ter"
    unit: Unit = "word"
    posterior: Annotated[Posterior, Field(alias="belief")] = "ranks"
    quotes: QuoteStyle = field(default_factory=QuoteStyle)
    weights: Weights = field(default_factory=Weights)
    single: str | None = None  # the system to return alone, where combining did not gain
    lexicon: Lexicon | None = field(default=None, repr=False)  # the aligner's, learnt on dev
    version: Literal[1] = 1

    def __post_init__(self) -> None:
        if len(self.agreement.coefficients) != len(PRIOR) + len(self.systems):
            raise UserError("The weights do not match the systems.")
        if self.single not in (None, *self.systems):
            raise UserError(f"{self.single} is not among the systems.")
        if self.method not in ("network", "mbr") or self.aligner not in ALIGNERS:
            raise UserError(f"There is no method {self.method} with an aligner {self.aligner}.")

    @classmethod
    def untuned(
        cls,
        systems: Sequence[str],
        method: Method = "network",
        aligner: AlignerName = "ter",
        unit: Unit = "word",
    ) -> "Combiner":
        """A combiner in which the systems weigh the same."""
        # A name is right only as a whole.
        weights = Weights(whole_line=2.0) if unit == "character" else Weights()
        equal = Agreement.equal(len(systems))
        return cls(tuple(sorted(systems)), equal, method, aligner, unit, weights=weights)

    @classmethod
    def unsupervised(cls, outputs: Outputs, **choices: Any) -> "Combiner":
        """Weigh the systems by how they agree, with no references. `choices` are `untuned`'s."""
        base = cls.untuned(list(outputs), **choices)
        if not (lines := count_lines(outputs, base.unit)):
            return base
        step = lines // BLOCK_LINES + 1
        sample = base.pool({name: lists[::step] for name, lists in outputs.items()})
        return replace(base, agreement=Agreement.unsupervised(sample))

    @property
    def system_weights(self) -> dict[str, float]:
        if self.single is not None:
            return {name: float(name == self.single) for name in self.systems}
        return dict(zip(self.systems, self.agreement.system_weights.tolist(), strict=True))

    def combine(self, outputs: Outputs) -> list[str]:
        """The best answer for each line of whole files."""
        return first_choices([decision.nbest for decision in self.decide(outputs)])

    def nbest(self, outputs: Outputs, n: int) -> list[NBest]:
        """The n best answers for each line, which the other lines of the call do not sway."""
        fixed = replace(self, lexicon=self.lexicon or {})
        return [decision.nbest for decision in fixed.decide(outputs, n)]

    def decide(
        self, outputs: Outputs, n: int = 1, explained: Collection[int] = ()
    ) -> Iterator[Decision]:
        """Each line's n best answers, with the networks of the lines in `explained`, from 0."""
        if odd := sorted(set(outputs) ^ set(self.systems)):
            raise UserError(
                f"The weights are for {', '.join(self.systems)}, but {odd[0]} is "
                f"{'not among them' if odd[0] in outputs else 'missing'}."
            )
        lines = count_lines(outputs, self.unit)
        if self.single is not None:
            yield from (Decision(candidates[:n]) for candidates in outputs[self.single])
            return
        blocks = -(-lines // BLOCK_LINES)
        for block in range(blocks):
            span = slice(lines * block // blocks, lines * (block + 1) // blocks)
            pool = self.pool({name: lists[span] for name, lists in outputs.items()})
            features = NgramFeatures(pool, self.posterior)
            votes = features.shares @ self.agreement.system_weights
            decoder = self.decoder(pool, self.agreement.probabilities(features), votes)
            yield from decoder.decide(self.weights, n, {line - span.start for line in explained})

    def pool(self, outputs: Outputs) -> Pool:
        return Pool([outputs[name] for name in self.systems], self.unit, self.quotes)

    def decoder(self, pool: Pool, probabilities: np.ndarray, votes: np.ndarray) -> MBRSelector:
        if self.method == "mbr":
            return MBRSelector(pool, probabilities, votes)
        return NetworkDecoder(pool, probabilities, votes, ALIGNERS[self.aligner], self.lexicon)
