"""Tuning on a dev set, with cross-validation to decide whether combining gains at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from statistics import fmean
from typing import Literal

import numpy as np

from jaxmt.combine import agreement
from jaxmt.combine.agreement import Agreement, NgramFeatures
from jaxmt.combine.align import AlignerName
from jaxmt.combine.combiner import Combiner, Method
from jaxmt.combine.decoders import Weights
from jaxmt.combine.pool import Pool, Posterior, count_lines
from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.rescoring import FOLDS
from jaxmt.combine.system import Outputs
from jaxmt.combine.tokens import Unit, tokenise
from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.metrics.bootstrap import resampled_sums
from jaxmt.metrics.forms import form_mismatches
from jaxmt.metrics.names import NameMetric
from jaxmt.metrics.scores import (
    Bleu,
    Chrf,
    Lines,
    Metric,
    check_aligned,
    check_references,
    filled,
    present,
)
from jaxmt.nbest import first_choices
from jaxmt.text.normalize import sentence_key

MetricName = Literal["bleu", "chrf", "accuracy"]

MIN_GAIN = 0.15
"""The points that a weight must gain to leave its default, and a combination to be used."""

_COPIED = 0.9  # a system that matches one reference on this share of the sentences is a copy of it
_DOUBT = 0.025  # the share of resamples in which another system must be ahead
_POSTERIORS: tuple[Posterior, ...] = ("ranks", 0.25, 0.5, 1.0, 2.0, 8.0)
_WORD_BONUSES = (-1.1, -0.95, -0.85, -0.75, -0.7, -0.65, -0.6, -0.55, -0.5, -0.45, -0.35, -0.2, 0.0)
_ALTERNATIVES = {"whole_line": (0.0, 0.5, 2.0, 8.0), "order_growth": (1.0, 2.0), "votes": (0.1,)}


METRICS: dict[str, tuple[str, Callable[[Sequence[Lines]], Metric]]] = {
    "bleu": ("BLEU", Bleu),
    "chrf": ("chrF", Chrf),
    "accuracy": ("accuracy", partial(NameMetric, scale=100)),
}


@dataclass(frozen=True)
class Tuning:
    """A tuned combiner, and the dev scores behind it."""

    combiner: Combiner
    metric: str
    system_scores: dict[str, float]
    best: str
    restyled_score: float  # the best system's, with the references' quotation marks
    held_out_score: float  # the combination's, by cross-validation
    standard_error: float  # of its gain

    def summary(self) -> str:
        alone = f"{self.system_scores[self.best]:.2f}"
        if (restyled := f"{self.restyled_score:.2f}") != alone:
            alone += f" ({restyled} with the references' style of quotation marks)"
        scores = (
            f"Cross-validated dev {self.metric}: {self.held_out_score:.2f} combined, "
            f"against {alone} for the best system, {self.best}."
        )
        if self.combiner.single is not None:
            return f"{scores} Combining does not gain beyond noise, so the output is {self.best}'s."
        if self.held_out_score <= max(self.restyled_score, self.system_scores[self.best]):
            return f"{scores} These lines do not tell which system is best, so they are combined."
        return scores


def unit_for(metric: str | None) -> Unit:
    """What systems vote on, unless the user says. Accuracy is for names."""
    return "character" if metric == "accuracy" else "word"


def tune(
    outputs: Outputs,
    references: Sequence[Lines],
    metric: MetricName = "bleu",
    method: Method = "network",
    aligner: AlignerName = "ter",
    unit: Unit | None = None,
    match_quotes: bool = True,
) -> Tuning:
    """Fit a combiner to dev outputs, and measure by cross-validation whether it gains.

    `references` holds a list of lines for each reference file; pad missing answers with "".
    """
    if metric not in METRICS:
        raise UserError(f"The metric {metric!r} is none of {', '.join(METRICS)}.")
    unit = unit or unit_for(metric)
    base = Combiner.untuned(list(outputs), method, aligner, unit)
    lines = count_lines(outputs, unit)
    check_references(references, "The dev references")
    check_aligned([""] * lines, references, "The dev outputs")
    referenced = np.flatnonzero(present(references).any(axis=0)).tolist()
    outputs = {name: [lists[at] for at in referenced] for name, lists in outputs.items()}
    references = [[each[at] for at in referenced] for each in references]
    firsts = {name: first_choices(lists) for name, lists in outputs.items()}
    _refuse_references(outputs, references, 1 if metric == "accuracy" else _COPIED)
    for warning in form_mismatches(firsts, references):
        notice(warning)
    if (lines := len(referenced)) < FOLDS:
        raise UserError(f"The dev set has {lines} lines; cross-validation needs {FOLDS} or more.")
    label, make_scorer = METRICS[metric]
    scorer = make_scorer(references)

    quotes = QuoteStyle.of(chain(*references)) if match_quotes else QuoteStyle()
    pool = replace(base, quotes=quotes).pool(outputs)
    right = pool.table.occurs_in(
        [
            [tokenise(text, unit) for text in answers]
            for answers in zip(*filled(references), strict=True)
        ]
    )
    features, fitted = _best_posterior(pool, right)
    # Folds are runs of lines, so that a document seldom lies on both sides.
    fold = np.arange(lines) * FOLDS // lines
    decoder = base.decoder(pool, *_held_out_estimates(features, right, fold, fitted))

    @cache
    def statistics(weights: Weights) -> np.ndarray:
        return scorer.statistics([each.nbest[0].text for each in decoder.decide(weights, 1)])

    def best_weights(rows: np.ndarray) -> Weights:
        return _coordinate_ascent(
            base.weights, lambda w: float(scorer.score(statistics(w)[rows].sum(0)))
        )

    held_out = np.vstack([statistics(best_weights(fold != k))[fold == k] for k in range(FOLDS)])

    def score(rows: np.ndarray) -> float:
        return float(scorer.score(rows.sum(0)))

    alone = {name: scorer.statistics(firsts[name]) for name in base.systems}
    best = max(alone, key=lambda name: score(alone[name]))
    restyled = scorer.statistics([*map(quotes.apply, firsts[best])])
    rival = max(alone[best], restyled, key=score)
    ours, theirs, *each = map(scorer.score, resampled_sums([held_out, rival, *alone.values()]))
    error = float(np.std(ours - theirs))
    # On few lines the system that leads may not be the best, and relying on it is the greater risk.
    leads = each[[*alone].index(best)] - np.array(each)
    in_doubt = np.quantile(leads, _DOUBT, axis=1).min() < -MIN_GAIN
    needed = -error / 2 if in_doubt else max(error / 2, MIN_GAIN)

    combiner = replace(
        base,
        agreement=fitted,
        posterior=features.posterior,
        quotes=quotes,
        lexicon=decoder.lexicon,
        weights=best_weights(fold >= 0),
        single=None if score(held_out) - score(rival) > needed else best,
    )
    scores = {name: score(rows) for name, rows in alone.items()}
    return Tuning(combiner, label, scores, best, score(restyled), score(held_out), error)


def _refuse_references(outputs: Outputs, references: Sequence[Lines], share: float) -> None:
    """Refuse a reference among the systems: it would take all the weight, and be the output."""

    answers = [
        {at: sentence_key(t) for at, t in enumerate(each) if t.strip()} for each in references
    ]
    copies = []
    for name, lists in outputs.items():
        keys = [*map(sentence_key, first_choices(lists))]
        rates = [
            fmean(keys[at] == key for at, key in own.items())
            for own in answers
            if len(own) >= FOLDS
        ]
        has_scores = any(score for candidates in lists for _, score in candidates)
        if max(rates, default=0) >= share and not has_scores:
            copies.append(name)
    if 0 < len(copies) < len(outputs):
        raise UserError(f"On dev, {copies[0]} is a reference, not a system's output; leave it out.")


def _best_posterior(pool: Pool, right: np.ndarray) -> tuple[NgramFeatures, Agreement]:
    """The posterior over n-best lists, by ranks or scores, that best predicts the right n-grams."""

    def trial(posterior: Posterior) -> tuple[float, NgramFeatures, Agreement]:
        features = NgramFeatures(pool, posterior)
        fitted = agreement.fit(features, right, np.ones(len(right), bool))
        return np.square(fitted.probabilities(features) - right).sum(), features, fitted

    posteriors = _POSTERIORS if pool.has_lists else _POSTERIORS[:1]
    return min(map(trial, posteriors), key=lambda each: each[0])[1:]


def _held_out_estimates(
    features: NgramFeatures, right: np.ndarray, fold: np.ndarray, start: Agreement
) -> tuple[np.ndarray, np.ndarray]:
    """Events' probabilities and candidates' votes, each from a fit to the other folds."""
    pool = features.pool
    event_fold = fold[pool.table.line[pool.table.event_node]]
    probabilities, votes = np.empty(len(right)), np.empty(len(pool.line))
    for k in range(FOLDS):
        fitted = agreement.fit(features, right, event_fold != k, start)
        np.copyto(probabilities, fitted.probabilities(features), where=event_fold == k)
        np.copyto(votes, features.shares @ fitted.system_weights, where=fold[pool.line] == k)
    return probabilities, votes


def _coordinate_ascent(start: Weights, score: Callable[[Weights], float]) -> Weights:
    """Coordinate ascent: the word bonus first, then each other weight where it clearly gains."""
    weights = _best_word_bonus(start, score)
    for name, values in _ALTERNATIVES.items():
        rival = max((replace(weights, **{name: value}) for value in values), key=score)
        if score(rival) > score(weights) + MIN_GAIN:
            weights = rival
    return weights


def _best_word_bonus(start: Weights, score: Callable[[Weights], float]) -> Weights:
    """Walks uphill on scores averaged over neighbours: a broad peak carries over to new text."""
    trials = [replace(start, word_bonus=bonus) for bonus in _WORD_BONUSES]

    def around(here: int) -> list[int]:
        return [here, max(here - 1, 0), min(here + 1, len(trials) - 1)]

    def smoothed(here: int) -> float:
        return sum(score(trials[i]) for i in (here, *around(here)))

    here = trials.index(start)
    while (higher := max(around(here), key=smoothed)) != here:
        here = higher
    return trials[here]
