"""How much of a corpus's noise `jaxmt check --clean` removes, and how much else.

python -m benchmarks.cleaning CORPUS
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import jaxmt
from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.io.writing import write_lines

KINDS = ["swapped", "untranslated", "cut short", "misaligned"]


def spoil(pairs: list[tuple[str, str]], seed: int) -> list[tuple[str, str, str]]:
    """The pairs with a fifth of them spoilt, each followed by the kind of its fault."""
    generator, rows = random.Random(seed), []
    for source, target in pairs:
        kind = generator.choice(KINDS) if generator.random() < 0.2 else "untouched"
        words = target.split()
        spoilt = {
            "swapped": (target, source),
            "untranslated": (generator.choice([source, target]),) * 2,
            "cut short": (source, " ".join(words[: max(len(words) // 2, 1)])),
            "misaligned": (source, generator.choice(pairs)[1]),
        }
        rows.append((*spoilt.get(kind, (source, target)), kind))
    return rows


def main(path: str, seed: str = "1") -> None:
    corpus = Corpus.find(DataConfig(path))
    rows = spoil(list(corpus.pairs("train")), int(seed))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus.write("dev", folder)
        for side, language in enumerate(["zh", "en"]):
            write_lines(folder / f"train.{language}", (row[side] for row in rows))
        jaxmt.check(folder, clean=folder / "clean")
        reasons = jaxmt.read_lines(folder / "clean/removed/reasons.txt")
    removed = Counter(rows[int(reason.split()[1].rstrip(":")) - 1][2] for reason in reasons)
    total = Counter(row[2] for row in rows)
    for counts in removed, total:
        counts["all spoilt"] = sum(counts[kind] for kind in KINDS)
    for kind in [*KINDS, "all spoilt", "untouched"]:
        print(f"{kind}: {removed[kind] / total[kind]:.1%} of {total[kind]:,} removed")


if __name__ == "__main__":
    main(*sys.argv[1:])
