"""BLEU, chrF and TER, equal to sacrebleu's, as statistics that add up over lines.

    metric = Bleu(references)
    statistics = metric.statistics(hypotheses)   # a row a line
    metric.score(statistics.sum(axis=0))         # any leading axes are kept

`references` holds one list of lines for each reference file. A blank reference is a missing one,
and a line with none has statistics of zero. sacrebleu supplies the tokenisers and the signatures.
The counting is done here, since it counts a line at a time in Python.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, count
from typing import Protocol

import numpy as np
import sacrebleu

from jaxmt.errors import UserError
from jaxmt.metrics.ngrams import NgramIndex, Symbols
from jaxmt.text.script import is_chinese

Lines = Sequence[str]

TOKENIZERS = ("13a", "zh", "intl", "char", "none")
MAX_TER_WORDS = 5_000
_WORD_ORDER = 4
_CHARACTER_ORDER = 6
_BETA = 2


class Metric(Protocol):
    """A corpus score, as a function of statistics that add up over lines."""

    signature: str

    def statistics(self, hypotheses: Lines) -> np.ndarray: ...

    def score(self, statistics: np.ndarray) -> np.ndarray: ...


def bleu(
    hypotheses: Lines,
    references: Sequence[Lines],
    *,
    lowercase: bool = False,
    tokenize: str | None = None,
) -> float:
    """Corpus BLEU. By default the tokeniser follows the references' language."""
    metric = Bleu(references, lowercase=lowercase, tokenize=tokenize)
    return float(metric.score(metric.statistics(hypotheses).sum(axis=0)))


def chrf(hypotheses: Lines, references: Sequence[Lines]) -> float:
    """Corpus chrF."""
    return float(Chrf.score(Chrf(references).statistics(hypotheses).sum(axis=0)))


class Bleu:
    """Papineni et al. (2002). Statistics: length, reference length, 4 matches, 4 totals."""

    def __init__(
        self,
        references: Sequence[Lines],
        *,
        lowercase: bool = False,
        tokenize: str | None = None,
        smooth: bool = True,
    ) -> None:
        given, references = references, filled(references)
        tokenize = tokenize or ("zh" if is_chinese(references[0]) else "13a")
        if tokenize not in TOKENIZERS:
            raise UserError(f"The tokeniser {tokenize!r} is none of {', '.join(TOKENIZERS)}.")
        self._references, self._lowercase, self._smooth = references, lowercase, smooth
        tokenizer = sacrebleu.BLEU(tokenize=tokenize).tokenizer
        vocabulary: dict[str, int] = defaultdict(count().__next__)
        self._ids = cache(lambda text: [vocabulary[word] for word in tokenizer(text).split()])
        # 13a never looks across a space, so each distinct word is tokenised only once.
        self._word_by_word = tokenize == "13a"

        words = [self._words(lines) for lines in references]
        self._index = NgramIndex(words, _WORD_ORDER, pooled=True)
        self._lengths = np.sort([reference.lengths for reference in words], axis=0)
        # With no 4-gram to match, as in a list of names, a perfect answer would score 0.
        self._effective_order = bool(self._lengths.max() < _WORD_ORDER)
        self.signature = _signature(
            sacrebleu.BLEU,
            given,
            lowercase=lowercase,
            tokenize=tokenize,
            smooth_method="exp" if smooth else "none",
            effective_order=self._effective_order,
        )

    def statistics(self, hypotheses: Lines) -> np.ndarray:
        words = self._words(_scored(hypotheses, self._references))
        closest = np.abs(self._lengths - words.lengths).argmin(axis=0)
        return np.column_stack(
            [
                words.lengths,
                self._lengths[closest, np.arange(len(closest))],
                self._index.matches(words)[0],
                words.ngram_totals(_WORD_ORDER),
            ]
        )

    def score(self, statistics: np.ndarray, order: int = _WORD_ORDER) -> np.ndarray:
        """BLEU over the n-grams up to `order`."""
        length, reference_length = statistics[..., 0], statistics[..., 1]
        matches = statistics[..., 2:][..., :order]
        totals = statistics[..., 2 + _WORD_ORDER :][..., :order]
        floor = 0.5 ** np.cumsum(matches == 0, axis=-1) if self._smooth else 0.0
        precisions = ratio(np.where(matches > 0, matches, floor), totals)
        counted = (totals > 0) | (not self._effective_order)
        mean = precisions.prod(axis=-1, where=counted) ** ratio(1, counted.sum(axis=-1))
        brevity_penalty = np.exp(np.minimum(1 - ratio(reference_length, length), 0))
        return 100 * brevity_penalty * mean * (matches[..., 0] > 0)

    def _words(self, lines: Lines) -> Symbols:
        texts = (line.lower().rstrip() if self._lowercase else line.rstrip() for line in lines)
        rows = [
            list(chain.from_iterable(map(self._ids, text.split(" "))))
            if self._word_by_word
            else self._ids(text)
            for text in texts
        ]
        return Symbols(np.fromiter(chain.from_iterable(rows), int), np.array([*map(len, rows)]))


class Chrf:
    """Popović (2015). Statistics: (hypothesis, reference, matched) n-grams for 6 orders."""

    def __init__(self, references: Sequence[Lines]) -> None:
        self._references = filled(references)
        characters = [self._characters(lines) for lines in self._references]
        self._index = NgramIndex(characters, _CHARACTER_ORDER, pooled=False)
        self._totals = np.stack([each.ngram_totals(_CHARACTER_ORDER) for each in characters])
        self.signature = _signature(sacrebleu.CHRF, references)

    def statistics(self, hypotheses: Lines) -> np.ndarray:
        characters = self._characters(_scored(hypotheses, self._references))
        # As in sacrebleu, an order that the reference lacks counts no hypothesis n-grams.
        totals = characters.ngram_totals(_CHARACTER_ORDER) * (self._totals > 0)
        by_reference = np.stack(
            [totals, self._totals, self._index.matches(characters)], axis=-1
        ).reshape(len(self._references), len(hypotheses), -1)
        return by_reference[self.score(by_reference).argmax(axis=0), np.arange(len(hypotheses))]

    @staticmethod
    def score(statistics: np.ndarray) -> np.ndarray:
        totals, reference_totals, matches = (statistics[..., i::3] for i in range(3))
        orders = ((totals > 0) & (reference_totals > 0)).sum(axis=-1)
        precision = ratio(ratio(matches, totals).sum(axis=-1), orders)
        recall = ratio(ratio(matches, reference_totals).sum(axis=-1), orders)
        return 100 * ratio((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall)

    @staticmethod
    def _characters(lines: Lines) -> Symbols:
        rows = ["".join(line.split()) for line in lines]
        code_points = "".join(rows).encode("utf-32-le", "surrogatepass")
        return Symbols(np.frombuffer(code_points, "<u4"), np.array([*map(len, rows)]))


class Ter:
    """Snover et al. (2006), by characters for Chinese. Statistics: edits, reference length."""

    lower_is_better = True

    def __init__(self, references: Sequence[Lines]) -> None:
        self._references = filled(references)
        self._present = present(references)
        chinese = is_chinese(self._references[0])
        self._tokenizer = sacrebleu.TER(normalized=chinese, asian_support=chinese).tokenizer
        self._vocabulary: dict[str, int] = defaultdict(count().__next__)
        # sacrebleu passes references through its tokeniser twice.
        self._reference_words = [
            self._words([self._tokenizer(line.rstrip()) for line in lines])
            for lines in self._references
        ]
        self.signature = _signature(
            sacrebleu.TER, references, normalized=chinese, asian_support=chinese
        )

    def statistics(self, hypotheses: Lines) -> np.ndarray:
        from jaxmt.metrics.ter import ter  # Numba takes most of a second to import

        words = self._words(_scored(hypotheses, self._references))
        rows = zip(words, *self._reference_words, strict=True)
        edits = [min(ter(words, each)[0] for each in references) for words, *references in rows]
        lengths = np.array([[*map(len, each)] for each in self._reference_words]) * self._present
        return np.column_stack([edits, ratio(lengths.sum(axis=0), self._present.sum(axis=0))])

    @staticmethod
    def score(statistics: np.ndarray) -> np.ndarray:
        edits, length = statistics[..., 0], statistics[..., 1]
        return 100 * np.where(length > 0, ratio(edits, length), edits > 0)

    def _words(self, lines: Lines) -> list[np.ndarray]:
        rows = [self._tokenizer(line.rstrip()).split() for line in lines]
        for number, row in enumerate(rows, 1):
            if len(row) > MAX_TER_WORDS:
                raise UserError(f"Line {number} is over TER's limit of {MAX_TER_WORDS:,} words.")
        return [np.array([self._vocabulary[word] for word in row], np.int64) for row in rows]


def present(references: Sequence[Lines]) -> np.ndarray:
    """Which references are not blank: [references, lines]."""
    return np.array([[bool(line.strip()) for line in lines] for lines in references])


def filled(references: Sequence[Lines]) -> list[list[str]]:
    """The references, with the line's first other one in place of each blank.

    A repeated reference changes neither BLEU nor chrF, whereas a blank would count as one of no
    words, and flatter short output.
    """
    check_references(references)
    firsts = [next(filter(str.strip, row), "") for row in zip(*references, strict=True)]
    return [
        [line if line.strip() else first for line, first in zip(lines, firsts, strict=True)]
        for lines in references
    ]


def check_references(references: Sequence[Lines], name: str = "The references") -> None:
    if not len(references) or not all(map(_is_lines, references)):
        raise UserError(f"{name} must be a list with one list of lines for each reference file.")
    if len(counts := {len(lines) for lines in references}) > 1:
        raise UserError(
            f"{name} differ in length, from {min(counts):,} to {max(counts):,} lines; "
            "give one list of lines for each reference file."
        )
    if not any(line.strip() for lines in references for line in lines):
        raise UserError(f"{name} hold no text.")


def check_aligned(lines: Lines, references: Sequence[Lines], name: str = "The hypotheses") -> None:
    if not _is_lines(lines):
        raise UserError(f"{name} must be a list of lines.")
    if len(lines) != len(references[0]):
        advice = (
            "give one list for each reference file, not one for each line"
            if len(lines) == len(references) > 1
            else "they must match line for line"
        )
        raise UserError(
            f"{name} have {len(lines):,} lines but the references have "
            f"{len(references[0]):,}; {advice}."
        )


def _scored(hypotheses: Lines, references: Sequence[Lines]) -> list[str]:
    """The hypotheses, blanked where `filled` references have nothing to score them against."""
    check_aligned(hypotheses, references)
    return [text if first else "" for text, first in zip(hypotheses, references[0], strict=True)]


def _is_lines(lines: object) -> bool:
    return (
        isinstance(lines, Sequence | np.ndarray)
        and not isinstance(lines, str)
        and all(isinstance(line, str) for line in lines)
    )


def _signature(metric: type, references: Sequence[Lines], **settings: object) -> str:
    # sacrebleu learns the number of references only by being handed a line with each count.
    counts = set(present(references).sum(axis=0).tolist()) - {0}
    lines = [["x" if at < count else None for count in counts] for at in range(max(counts))]
    return str(metric(references=lines, **settings).get_signature())


def ratio(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where the denominator is."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
