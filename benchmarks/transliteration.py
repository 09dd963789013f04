"""Time JSCM beside Phonetisaurus, as whole commands, and score both.

    python -m venv /tmp/peer && /tmp/peer/bin/pip install phonetisaurus
    python benchmarks/transliteration.py --data DIR --peer /tmp/peer

DIR holds `train.tsv` and `test.tsv`, with rows of `english<TAB>chinese`. Both decode the 10 best
with no look-up: the test names, and as a long list, every distinct name of both files.
Phonetisaurus has one thread, so it is also run as two processes that share the long list.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from jaxmt.metrics.names import name_scores
from jaxmt.text.files import read_lines, write_lines

BIN = Path(sys.executable).parent
TRAIN = """
import sys, pathlib
from jaxmt.translit.training import train_transliterator
pairs = [tuple(line.split()) for line in open(sys.argv[1], encoding="utf-8")]
train_transliterator(pairs).save(pathlib.Path(sys.argv[2]))
"""


def timed(*commands: list[Any]) -> tuple[float, list[list[str]]]:
    """The seconds that the commands take side by side, and the rows that they print."""
    with tempfile.TemporaryFile("a+", encoding="utf-8") as output:
        start = time.perf_counter()
        running = [subprocess.Popen(c, stdout=output, stderr=subprocess.DEVNULL) for c in commands]
        if any([process.wait() for process in running]):  # noqa: C419
            raise SystemExit(f"This failed: {' '.join(map(str, commands[0]))}")
        seconds = time.perf_counter() - start
        output.seek(0)
        return seconds, [line.rstrip("\n").split("\t") for line in output]


def train_peer(tools: Path, work: Path) -> float:
    """At its quick setting: order 3, over chunks of up to four letters and one character."""
    align = ["--seq1_max=4", "--seq2_max=1", "--seq1_del=false", "--seq2_del=false"]
    align += [f"--input={work}/lexicon", f"--ofile={work}/aligned"]
    steps = [
        [tools / "phonetisaurus-align", *align],
        [tools / "estimate-ngram", "-o", "3", "-t", work / "aligned", "-wl", work / "arpa"],
        [tools / "phonetisaurus-arpa2wfst", f"--lm={work}/arpa", f"--ofile={work}/fst"],
    ]
    return sum(timed(step)[0] for step in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peer", type=Path, required=True, help="an environment that has it")
    arguments = parser.parse_args()
    [tools] = arguments.peer.glob("lib/*/site-packages/phonetisaurus/bin/*")
    os.environ["LD_LIBRARY_PATH"] = str(tools.parents[1] / "lib" / tools.name)
    train, test = (
        [line.split("\t") for line in read_lines(arguments.data / f"{name}.tsv")]
        for name in ("train", "test")
    )
    references = defaultdict(list)
    for name, answer in test:
        references[name].append(answer)
    long = list(dict.fromkeys(name for name, _ in train + test))

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_lines(work / "pairs", map("\t".join, train))
        write_lines(work / "lexicon", (f"{name}\t{' '.join(answer)}" for name, answer in train))
        lists = {"test": references, "long": long, "odd": long[::2], "even": long[1::2]}
        for name, names in lists.items():
            write_lines(work / name, names)

        def our_training(model: str) -> list[Any]:
            return [sys.executable, "-c", TRAIN, work / "pairs", work / model]

        def ours(names: str) -> list[Any]:
            options = ["-i", work / names, "--nbest", "10", "--no-look-up"]
            return [BIN / "jaxmt", "transliterate", work / "model", *options]

        def theirs(names: str) -> list[Any]:
            options = [f"--model={work}/fst", f"--wordlist={work / names}", "--nbest=10"]
            return [tools / "phonetisaurus-g2pfst", *options]

        def row(title: str, our_seconds: float, peer_seconds: float) -> None:
            ratio = peer_seconds / our_seconds
            print(f"| {title} | {our_seconds:.2f} s | {peer_seconds:.2f} s | {ratio:.1f}x |")

        timed(our_training("model"))  # these two fill Numba's cache
        _, our_rows = timed(ours("test"))
        print("| Work | jaxmt | Phonetisaurus | Ratio |\n|---|--:|--:|--:|")
        peer_training = train_peer(tools, work)
        row(f"Train on {len(train):,} pairs", timed(our_training("again"))[0], peer_training)
        peer_seconds, peer_rows = timed(theirs("test"))
        row(f"{len(references):,} names", timed(ours("test"))[0], peer_seconds)
        seconds = timed(ours("long"))[0]
        row(f"{len(long):,} names", seconds, timed(theirs("long"))[0])
        row("The same, two peer processes", seconds, timed(theirs("odd"), theirs("even"))[0])

    names = list(references)
    found = {"jaxmt": [(names[int(row[0]) - 1], row[-1]) for row in our_rows]}
    found["Phonetisaurus"] = [(row[0], row[-1].replace(" ", "")) for row in peer_rows]
    for system, rows in found.items():
        answers = defaultdict(list)
        for name, answer in rows:
            answers[name].append(answer)
        scores = name_scores([answers[name] for name in names], list(references.values()))
        print(system, *(f"{key} {value:.3f}" for key, value in scores.items()))


if __name__ == "__main__":
    main()
