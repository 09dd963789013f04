"""JSCM beside Phonetisaurus, as whole commands, for the 10 best answers with no look-up."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import JAXMT, Command, Measurement, Row, Setup, run
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines
from jaxmt.metrics.names import name_scores

TRAIN = """
import sys, pathlib
from jaxmt.translit.training import train_transliterator
pairs = [tuple(line.strip().split("\\t")) for line in open(sys.argv[1], encoding="utf-8")]
train_transliterator(pairs).save(pathlib.Path(sys.argv[2]))
"""


class Phonetisaurus:
    """At its quick setting: order 3, over chunks of up to four letters and one character."""

    def __init__(self, venv: Path, folder: Path) -> None:
        [self._tools] = venv.glob("lib/*/site-packages/phonetisaurus/bin/*")
        libraries = str(self._tools.parents[1] / "lib" / self._tools.name)
        self._run = partial(run, cwd=folder, LD_LIBRARY_PATH=libraries)

    def train(self) -> Measurement:
        steps = [
            "phonetisaurus-align --seq1_max=4 --seq2_max=1 --seq1_del=false --seq2_del=false"
            " --input=lexicon --ofile=aligned",
            "estimate-ngram -o 3 -t aligned -wl arpa",
            "phonetisaurus-arpa2wfst --lm=arpa --ofile=fst",
        ]
        return Measurement(sum(self._run(self._command(step)).value for step in steps))

    def decode(self, *lists: str) -> Measurement:
        """It has one thread, so each list gets a process."""
        decoder = "phonetisaurus-g2pfst --model=fst --nbest=10 --wordlist="
        return self._run(*(self._command(decoder + names) for names in lists))

    def _command(self, text: str) -> Command:
        tool, *arguments = text.split()
        return [self._tools / tool, *arguments]


def accuracy(found: Iterable[tuple[str, str]], references: dict[str, list[str]]) -> float:
    answers = defaultdict(list)
    for name, answer in found:
        answers[name].append(answer.replace(" ", ""))
    return name_scores([answers[name] for name in references], [*references.values()])["acc"]


def cells(done: Measurement) -> list[list[str]]:
    return [line.split("\t") for line in done.output.out.splitlines()]


def rows(setup: Setup) -> Iterator[Row]:
    train, test = (
        [line.split("\t") for line in read_lines(setup.data / f"{name}.tsv")]
        for name in ("train", "test")
    )
    references = defaultdict(list)
    for name, answer in test:
        references[name].append(answer)
    names, long = list(references), list(dict.fromkeys(name for name, _ in train + test))
    files = {
        "pairs": map("\t".join, train),
        "lexicon": (f"{name}\t{' '.join(answer)}" for name, answer in train),
        **{"test": names, "long": long, "odd": long[::2], "even": long[1::2]},
    }
    for name, lines in files.items():
        write_lines(setup.scratch / name, lines)

    def our_training(model: str) -> Measurement:
        return run([sys.executable, "-c", TRAIN, "pairs", model], cwd=setup.scratch)

    def ours(source: str) -> Measurement:
        options = ["-i", source, "--nbest", "10", "--no-look-up"]
        return run([JAXMT, "transliterate", "model", *options], cwd=setup.scratch)

    def row(work: str, own: Measurement, theirs: Measurement | None, remark: str = "") -> Row:
        return Row(f"JSCM, {work}", "s", own, "Phonetisaurus", theirs, 2, remark)

    our_training("model")  # these two fill Numba's cache
    ours("test")
    venv = setup.peers.get("phonetisaurus")
    peer = venv and Phonetisaurus(venv, setup.scratch)
    yield row(f"train on {len(train):,} pairs", our_training("again"), peer and peer.train())
    own, theirs = ours("test"), peer and peer.decode("test")
    remark = f"ACC {accuracy(((names[int(c[0]) - 1], c[-1]) for c in cells(own)), references):.3f}"
    if theirs:
        remark += f" against {accuracy(((c[0], c[-1]) for c in cells(theirs)), references):.3f}"
    yield row(f"{len(names):,} names", own, theirs, remark)
    halves = peer and peer.decode("odd", "even")
    yield row(f"{len(long):,} names", ours("long"), halves, "The peer runs as two processes")
    if setup.names:
        command = [JAXMT, "transliterate", setup.names, "--no-look-up", "-i"]
        write_lines(setup.scratch / "one", names[:1])
        write_lines(setup.scratch / "some", names[:1000])
        for name, work in ("one", "a name"), ("some", "1,000 names"):
            run([*command, setup.scratch / name])  # compiles
            yield Row(f"The saved combination, {work}", "s", run([*command, setup.scratch / name]))
