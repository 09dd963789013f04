"""Extra training pairs that teach a model to copy placeholders.

Few corpora have enough URLs or tags to learn from. So words that plainly translate each other are
swapped for a placeholder on both sides, or wrapped in two, as tags would wrap them.
"""

import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

from jaxmt.terms.spans import SPAN
from jaxmt.text.script import HAN, has_han
from jaxmt.text.vocabulary import PLACEHOLDERS
from jaxmt.text.words import split_words

Pair = tuple[str, str]

_SHARE = 0.04  # of the corpus
_MAX_LESSONS = 20_000
_MAX_LEXICON_PAIRS = 20_000
_MAX_WORDS = 40
_MIN_DICE, _MIN_COUNT = 0.4, 3
_TERM = re.compile(rf"[{HAN}]{{2,}}|[^\W\d_]{{3,}}")


def augmented_pairs(sources: Sequence[str], targets: Sequence[str]) -> list[Pair]:
    rng = random.Random(0)
    chosen = rng.sample(range(len(sources)), min(len(sources), _MAX_LEXICON_PAIRS))
    pairs = [(sources[index], targets[index]) for index in chosen]
    pairs = [pair for pair in pairs if all(_is_plain(side) for side in pair)]
    terms = [(_terms(source), _terms(target)) for source, target in pairs]
    lexicon = _lexicon(terms)

    lessons: list[Pair] = []
    for (source, target), (source_terms, target_terms) in zip(pairs, terms, strict=True):
        if len(lessons) >= min(_MAX_LESSONS, _SHARE * len(sources)):
            break
        links = [
            (term, lexicon[term]) for term in source_terms if lexicon.get(term) in target_terms
        ]
        if links or rng.random() < 0.1:
            lessons.append(_lesson(source, target, links, rng))
    return lessons


def _is_plain(sentence: str) -> bool:
    return 0 < len(sentence.strip()) <= 10 * _MAX_WORDS and not SPAN.search(sentence)


def _terms(sentence: str) -> list[str]:
    """The words that occur once, even as part of another, so that replacing them is safe."""
    han = has_han(sentence)
    words = split_words(sentence, "zh", chinese=True) if han else re.findall(r"[\w'’-]+", sentence)
    return [w for w in words[:_MAX_WORDS] if _TERM.fullmatch(w) and sentence.count(w) == 1]


def _lexicon(terms: list[tuple[list[str], list[str]]]) -> dict[str, str]:
    """One-to-one translations, by the Dice coefficient of occurring together."""
    source_counts = Counter(term for source, _ in terms for term in source)
    target_counts = Counter(term for _, target in terms for term in target)
    together = Counter(link for source, target in terms for link in product(source, target))
    dice = {
        (source, target): 2 * count / (source_counts[source] + target_counts[target])
        for (source, target), count in together.items()
        if count >= _MIN_COUNT
    }
    lexicon: dict[str, str] = {}
    taken = set()
    for (source, target), score in Counter(dice).most_common():
        if score >= _MIN_DICE and source not in lexicon and target not in taken:
            lexicon[source] = target
            taken.add(target)
    return lexicon


def _lesson(source: str, target: str, links: list[Pair], rng: random.Random) -> Pair:
    # Translating numbers a line's spans from the first, but the later ones must be learnt too.
    first = 0 if rng.random() < 0.5 else rng.randrange(len(PLACEHOLDERS))
    marks = iter(PLACEHOLDERS[first:] + PLACEHOLDERS[:first])
    if not links:
        left, right = rng.choice([(next(marks), next(marks)), ("", PLACEHOLDERS[first])])
        return f"{left}{source}{right}", f"{left}{target}{right if left else ' ' + right}"
    for index in sorted(rng.sample(range(len(links)), rng.randint(1, min(len(links), 3)))):
        form = next(marks) if rng.random() < 0.75 else f"{next(marks)}{{}}{next(marks)}"
        source = source.replace(links[index][0], form.format(links[index][0]))
        target = target.replace(links[index][1], form.format(links[index][1]))
    return source, target
