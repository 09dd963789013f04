"""How many numbers, Latin words, pieces of code and tags come through a translation.

python -m benchmarks.kept_spans MODEL --source test.zh --reference test.en [--raw]

The counting shares no code with the product. A number or a word counts if the reference keeps it.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import accumulate
from xml.etree import ElementTree

import jieba
import sacrebleu

import jaxmt

SCALES = {"万": 4, "亿": 8, "万亿": 12, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
MONTHS = "January February March April May June July August September October November December"
WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
ORDINALS = "- first second third fourth fifth sixth seventh eighth ninth tenth"
NAMED = {
    name: value
    for names in (f"- {MONTHS.lower()}", WORDS, ORDINALS)
    for value, name in enumerate(names.split())
}
NUMBER = re.compile(rf"(\d+(?:,\d{{3}})*(?:\.\d+)?) ?[多余]?({'|'.join(sorted(SCALES)[::-1])})?")
CODE = {
    "format strings": r"%(?:\d+\$)?[-+#0]?[\d.*]*(?:ll?|z|j|h)?[a-zA-Z%]|\{\w*\}",
    "options": r"(?<![\w-])--?[A-Za-z][\w-]*",
    "paths": r"(?<![\w/:<])/[A-Za-z][\w./-]*\w",
    "code spans": r"``.+?``|:[\w:]+:`[^`<]+`",
}
TAG = re.compile(r"</?\w+[^<>]*>")
HAN = "[\u4e00-\u9fff]"


def digits(text: str) -> Counter[Decimal]:
    found = NUMBER.findall(text)
    return Counter(Decimal(n.replace(",", "")).scaleb(SCALES.get(scale, 0)) for n, scale in found)


def numbers(text: str) -> Counter[Decimal]:
    named = (NAMED[word] for word in re.findall("[a-z]+", text.lower()) if word in NAMED)
    return digits(text) + Counter(map(Decimal, named))


def latin_words(text: str) -> Counter[str]:
    return Counter(re.findall("[a-z]{2,}", text.lower()))


def matches(pattern: str) -> Callable[[str], Counter[str]]:
    """A counter of a pattern's matches, in which %2$s is still %s."""
    return lambda text: Counter(
        re.sub(r"\d+\$", "", each) for each in re.findall(pattern, text, re.ASCII)
    )


def report(label: str, wanted: Sequence[Counter], found: Sequence[Counter]) -> None:
    if total := sum(each.total() for each in wanted):
        kept = sum((ours & theirs).total() for ours, theirs in zip(wanted, found, strict=True))
        print(f"{label}: {kept:,} of {total:,} ({kept / total:.1%})")


def is_well_formed(text: str) -> bool:
    try:
        ElementTree.fromstring(f"<line>{text}</line>")
    except ElementTree.ParseError:
        return False
    return True


def splits_word(text: str) -> bool:
    """Whether a tag stands inside one of jieba's words."""
    pieces = TAG.split(text)
    bare = "".join(pieces)
    inside = {*accumulate(map(len, pieces))} - {0, *accumulate(map(len, jieba.cut(bare)))}
    return any(bare[at - 1 : at + 1].isalnum() for at in inside)  # jieba also joins "_" and "."


def spaced_share(lines: Sequence[str]) -> float:
    gaps = re.findall(f"{HAN}( ?)(?=[A-Za-z0-9])|[A-Za-z0-9]( ?)(?={HAN})", "\n".join(lines))
    return sum(" " in gap for gap in gaps) / max(len(gaps), 1)


def measure(sources: Sequence[str], references: Sequence[str], outputs: Sequence[str]) -> None:
    chinese = bool(re.search(HAN, "".join(references[:50])))
    tokenize = "zh" if chinese else "13a"
    bleu = sacrebleu.corpus_bleu(outputs, [references], lowercase=True, tokenize=tokenize).score
    print(f"Uncased BLEU {bleu:.2f}, chrF {sacrebleu.corpus_chrf(outputs, [references]).score:.2f}")
    pairs = list(zip(sources, references, strict=True))
    report("numbers", [digits(s) & numbers(r) for s, r in pairs], [*map(numbers, outputs)])
    if chinese:
        shares = spaced_share(outputs), spaced_share(references)
        print("Latin text set apart by spaces: {:.1%}; in the reference {:.1%}".format(*shares))
    else:
        wanted = [latin_words(s) & latin_words(r) for s, r in pairs]
        report("Latin words", wanted, [*map(latin_words, outputs)])
    for label, pattern in CODE.items():
        count = matches(pattern)
        report(label, [count(s) & count(r) for s, r in pairs], [*map(count, outputs)])
    tagged = [
        o for s, o in zip(sources, outputs, strict=True) if TAG.search(s) and is_well_formed(s)
    ]
    if tagged:
        whole, split = sum(map(is_well_formed, tagged)), sum(map(splits_word, tagged))
        print(f"lines with tags: {len(tagged)}; well-formed {whole}; with a split word {split}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--source", required=True)
    parser.add_argument("--reference", required=True)
    parser.add_argument("--raw", action="store_true")
    options = parser.parse_args()
    sources, references = map(jaxmt.read_lines, (options.source, options.reference))
    found = jaxmt.load_translator(options.model, raw=options.raw).search(sources)
    measure(sources, references, [each.candidates[0].text for each in found])
    print("lines with a notice:", dict(Counter(fault for each in found for fault in each.faults)))


if __name__ == "__main__":
    main()
