"""Training pairs for transliterators: name lists cut into folded parts, and aligned."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from jaxmt.errors import UserError
from jaxmt.text.names import MAX_SYMBOLS, Pair, fold, is_alphabetic, is_han, split_name
from jaxmt.translit.pivot import Alignment, align_by_phonemes


class TrainingPairs:
    """The parts of the listed (source, target) pairs, and their alignments, made on demand."""

    def __init__(self, train: Sequence[Pair], dev: Sequence[Pair], *, from_chinese: bool) -> None:
        self.from_chinese = from_chinese
        self._parts = {pair: [*self._part_pairs(pair)] for pair in train}
        self._dev = dev
        self.pairs = list(dict.fromkeys(part for parts in self._parts.values() for part in parts))

    @cached_property
    def dev(self) -> dict[str, list[str]]:
        """The right answers for each part of the dev names."""
        answers: dict[str, list[str]] = {}
        for source, target in dict.fromkeys(chain.from_iterable(map(self._part_pairs, self._dev))):
            answers.setdefault(source, []).append(target)
        return answers

    @cached_property
    def alignments(self) -> list[Alignment]:
        """The phoneme aligner's units, for the parts that can be aligned."""
        if not (alignments := [*filter(None, self._by_phonemes.values())]):
            raise UserError("No pair of the training list sounds alike in its two scripts.")
        return alignments

    @property
    def aligned_pairs(self) -> list[Pair]:
        return [pair for pair, alignment in self._by_phonemes.items() if alignment]

    @cached_property
    def hmm_alignments(self) -> list[Alignment]:
        from jaxmt.translit.hmm import align_by_hmm  # slow to import

        return [*map(self.oriented, align_by_hmm(self.oriented(self.pairs)))]

    @cached_property
    def symbols(self) -> str:
        """The letters or characters of the aligned sources, commonest first."""
        counts = Counter("".join(source for each in self.alignments for source, _ in each))
        return "".join(symbol for symbol, _ in counts.most_common())

    @cached_property
    def skipped(self) -> list[Pair]:
        """The listed pairs of which some part cannot be aligned."""
        return [
            pair
            for pair, parts in self._parts.items()
            if not (parts and all(map(self._by_phonemes.get, parts)))
        ]

    def oriented(self, pairs: Iterable[Pair]) -> list[Pair]:
        """From (source, target) to (letters, characters), and back."""
        return [(b, a) for a, b in pairs] if self.from_chinese else list(pairs)

    @cached_property
    def _by_phonemes(self) -> dict[Pair, Alignment]:
        found = align_by_phonemes(self.oriented(self.pairs)) if self.pairs else []
        return dict(zip(self.pairs, map(self.oriented, found), strict=True))

    def _part_pairs(self, pair: Pair) -> Iterator[Pair]:
        """Pair the parts if both sides have as many, or else each side as one word."""
        sources, targets = (split_name(side).parts for side in pair)
        if len(sources) != len(targets):
            sources, targets = ["".join(sources)], ["".join(targets)]
        for source, target in zip(map(fold, sources), targets, strict=True):
            letters, characters = (target, source) if self.from_chinese else (source, target)
            fits = max(len(source), len(target)) <= MAX_SYMBOLS
            if fits and is_alphabetic(letters) and is_han(characters):
                yield source, target
