"""How often spans and glossary terms come through, and what the aids cost on plain sentences.

python -m benchmarks.terms MODEL --source test.zh --reference test.en [--names TRANSLITERATOR]
"""

import argparse
import random
import re
from collections.abc import Sequence

import jaxmt
from jaxmt.inference.translation import Translation
from jaxmt.inference.translator import Translator
from jaxmt.metrics.scores import bleu
from jaxmt.text.words import tagged_words

SENTENCES = 400
SPANS = ["https://example.com/a?b={}", "010-1234{:04}", "user{}@example.com", "{{name{}}}", "%{}d"]


def nouns(line: str) -> list[str]:
    tagged = [word for word, tag in tagged_words(line) if tag.startswith("n") and len(word) > 1]
    # Two spans with nothing between them, such as two addresses, could not be told apart.
    apart = [word for word in tagged if not any(other + word in line for other in tagged)]
    return [word for word in apart if line.count(word) == 1]


def with_spans(line: str, words: list[str], rng: random.Random) -> tuple[str, list[str]]:
    spans = [rng.choice(SPANS).format(number) for number in range(1, len(words) + 1)]
    for word, span in zip(words, spans, strict=True):
        line = line.replace(word, span)
    return line, spans


def report(label: str, found: Sequence[Translation], wanted: Sequence[list[str]]) -> None:
    pairs = list(zip(found, wanted, strict=True))
    total = sum(map(len, wanted))
    once = sum(one.candidates[0].text.count(span) == 1 for one, spans in pairs for span in spans)
    placed = sum(len(spans) for one, spans in pairs if "misplaced" not in one.faults)
    print(
        f"{label}: {total} in {len(found)} sentences; {once / total:.1%} come out exactly once; "
        f"{placed / total:.1%} are in sentences where no place is a guess."
    )


def report_tags(model: Translator, cases: list[tuple[str, str]]) -> None:
    """A noun counts if the longest word of its own translation is in the sentence's too."""
    lines, words = zip(*cases, strict=True)
    tagged = model.translate([line.replace(word, f"<b>{word}</b>") for line, word in cases])
    alone = [max(re.split(r"\W+", text.lower()), key=len) for text in model.translate(words)]
    plain = model.translate(lines)
    wrapped = [
        word in text.lower().partition("<b>")[2].partition("</b>")[0]
        for word, text, bare in zip(alone, tagged, plain, strict=True)
        if len(word) > 3 and word in bare.lower()
    ]
    same = sum(
        re.sub(r"</?b>| ", "", a) == b.replace(" ", "") for a, b in zip(tagged, plain, strict=True)
    )
    whole = sum(bool(re.fullmatch("[^<]*<b>[^<]+</b>[^<]*", text)) for text in tagged)
    print(
        f"Tags: {whole} of {len(cases)} pairs come out once, around text; "
        f"{sum(wrapped)} of {len(wrapped)} wrap the noun's translation; "
        f"{same} of {len(cases)} sentences read as they do without tags."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--source", required=True, help="Chinese")
    parser.add_argument("--reference", required=True)
    parser.add_argument("--names")
    options = parser.parse_args()
    sources, references = map(jaxmt.read_lines, (options.source, options.reference))
    model, rng = jaxmt.load_translator(options.model), random.Random(0)

    chosen = [(line, words) for line in sources if (words := nouns(line))][:SENTENCES]
    picked = [
        (line, rng.sample(words, min(len(words), rng.randint(1, 2)))) for line, words in chosen
    ]
    lines, spans = zip(*(with_spans(line, words, rng) for line, words in picked), strict=True)
    report("Spans", model.search(lines), spans)

    # Made-up translations, which the model cannot write by itself.
    terms = dict.fromkeys(words[0] for _, words in picked)
    glossary = {word: f"Term{number:03}x" for number, word in enumerate(terms)}
    lines = tuple(line for line, _ in picked)
    wanted = [[glossary[word] for word in words if word in glossary] for _, words in chosen]
    report("Terms", model.search(lines, glossary=glossary), wanted)

    report_tags(model, [(line, words[0]) for line, words in picked])

    plain = [at for at, line in enumerate(sources) if not any(word in line for word in glossary)]
    alone = model.translate(sources)
    aided = model.translate([sources[at] for at in plain], glossary=glossary)
    for label, texts in ("without", [alone[at] for at in plain]), ("with", aided):
        score = bleu(texts, [[references[at] for at in plain]], lowercase=True)
        print(
            f"Uncased BLEU on {len(plain):,} sentences that have no term, {label} it: {score:.2f}"
        )
    if options.names:
        named = jaxmt.load_translator(options.model, names=options.names).translate(sources)
        before, after = (bleu(texts, [references], lowercase=True) for texts in (alone, named))
        changed = sum(map(str.__ne__, alone, named))
        print(
            f"Names change {changed} of {len(sources):,} lines; BLEU {before:.2f} to {after:.2f}."
        )


if __name__ == "__main__":
    main()
