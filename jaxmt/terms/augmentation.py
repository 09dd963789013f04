"""Augmented training pairs, which teach a model to copy placeholders.

Few corpora have enough URLs or long numbers to learn from. So words that plainly translate each
other, numbers among them, are swapped for a placeholder on both sides.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice, product

from jaxmt.terms.finder import SpanFinder
from jaxmt.text.numerals import find_numerals
from jaxmt.text.script import HAN, has_han
from jaxmt.text.vocabulary import PLACEHOLDERS
from jaxmt.text.words import split_words

Pair = tuple[str, str]

_SHARE = 0.04  # of the corpus
_MAX_PAIRS = 20_000
_MAX_WORDS = 40
_MIN_DICE, _MIN_COUNT = 0.4, 3
_TERM = re.compile(rf"[{HAN}]{{2,}}|[^\W\d_]{{3,}}")


def augmented_pairs(corpus: Sequence[Pair], finder: SpanFinder) -> list[Pair]:
    """Copies of some of the corpus's plain pairs, with placeholders for one to three words."""
    rng = random.Random(0)
    sample = rng.sample(corpus, min(len(corpus), _MAX_PAIRS))
    pairs = [pair for pair in sample if _is_plain(*pair, finder)]
    terms = [(_terms(source), _terms(target)) for source, target in pairs]
    lexicon = _lexicon(terms)

    augmented: list[Pair] = []
    for pair, (source_terms, target_terms) in zip(pairs, terms, strict=True):
        if len(augmented) >= _SHARE * len(corpus):
            break
        links = [
            (word, lexicon[word]) for word in source_terms if lexicon.get(word) in target_terms
        ]
        if links := (finder.reads_numbers and _number_links(*pair)) or links:
            augmented.append(_with_placeholders(*pair, links, rng))
    return augmented


def _is_plain(source: str, target: str, finder: SpanFinder) -> bool:
    is_short = all(0 < len(side.strip()) <= 10 * _MAX_WORDS for side in (source, target))
    return is_short and not any(span.hidden for span in finder(source))


def _terms(sentence: str) -> list[str]:
    """The words that occur once, even as part of another, so that replacing them is safe."""
    han = has_han(sentence)
    words = split_words(sentence, "zh", chinese=True) if han else re.findall(r"[\w'’-]+", sentence)
    return [w for w in words[:_MAX_WORDS] if _TERM.fullmatch(w) and sentence.count(w) == 1]


def _lexicon(terms: list[tuple[list[str], list[str]]]) -> dict[str, str]:
    """One-to-one translations, by the Dice coefficient of occurring together."""
    source_counts = Counter(term for source, _ in terms for term in source)
    target_counts = Counter(term for _, target in terms for term in target)
    joint_counts = Counter(link for source, target in terms for link in product(source, target))
    dice = {
        (source, target): 2 * count / (source_counts[source] + target_counts[target])
        for (source, target), count in joint_counts.items()
        if count >= _MIN_COUNT
    }
    lexicon: dict[str, str] = {}
    taken = set()
    for (source, target), score in Counter(dice).most_common():
        if score >= _MIN_DICE and source not in lexicon and target not in taken:
            lexicon[source] = target
            taken.add(target)
    return lexicon


def _number_links(source: str, target: str) -> list[Pair]:
    """The numbers above one that both sides have, as each spells them, in the source's order."""
    ours, theirs = (
        {
            numeral.value: spelling
            for numeral in find_numerals(side)
            if numeral.form != "month"
            and side.count(spelling := side[numeral.start : numeral.end]) == 1
        }
        for side in (source, target)
    )
    return [(ours[value], theirs[value]) for value in ours if value > 1 and value in theirs]


def _with_placeholders(source: str, target: str, links: list[Pair], rng: random.Random) -> Pair:
    # Translating numbers a line's spans from the first, but the later ones must be learnt too.
    first = 0 if rng.random() < 0.5 else rng.randrange(len(PLACEHOLDERS))
    chosen = sorted(rng.sample(range(len(links)), rng.randint(1, min(len(links), 3))))
    for index, placeholder in zip(chosen, islice(cycle(PLACEHOLDERS), first, None), strict=False):
        source = source.replace(links[index][0], placeholder)
        target = target.replace(links[index][1], placeholder)
    return source, target
