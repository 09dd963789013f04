"""`jaxmt combine` on real systems' output, tuning and compiling included."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import JAXMT, Measurement, Row, Setup, run
from jaxmt.io.files import read_lines
from jaxmt.metrics.scores import bleu


def references(folder: Path) -> list[Path]:
    return sorted(folder.glob("ref*"))


def combine(test: Path, dev: Path | None, options: list[str]) -> Measurement:
    if dev:
        options = [*options, f"--dev={dev}/systems", *(f"--dev-ref={p}" for p in references(dev))]
    with tempfile.TemporaryDirectory() as cache:
        return run([JAXMT, "combine", test / "systems", *options], NUMBA_CACHE_DIR=cache)


def rows(setup: Setup) -> Iterator[Row]:
    test = setup.data / "test"
    for aligner in "ter", "hmm":  # the default, and the slowest
        done = combine(test, setup.data / "dev", ["--aligner", aligner])
        score = bleu(done.output.out.split("\n")[:-1], [*map(read_lines, references(test))])
        yield Row(f"Tune and combine, {aligner.upper()}", "s", done, remark=f"BLEU {score:.2f}")
