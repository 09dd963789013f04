"""The tables of docs/combining.md: every aligner and MBR on real systems' output, and scaling.

    python -m benchmarks.combination_quality --data DIR [--only ter] [--dev-only]
    python -m benchmarks.combination_quality --data DIR --scaling
    python -m benchmarks.combination_quality --data DIR --small-dev 100

DIR holds dev/ and test/, each with systems/ and references named ref*.
"""

import argparse
import re
import time
from itertools import chain
from pathlib import Path

from benchmarks.combination import combine, references
from jaxmt.combine.align import ALIGNERS
from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import one_best
from jaxmt.combine.quotes import QuoteStyle
from jaxmt.combine.tuning import tune
from jaxmt.io.files import read_lines
from jaxmt.io.outputs import find_outputs, read_outputs
from jaxmt.metrics.scores import bleu, chrf
from jaxmt.nbest import first_choices

RUNS = {
    **{aligner: ["--aligner", aligner] for aligner in ALIGNERS},
    "mbr": ["--method", "mbr"],
    "keep-quotes": ["--keep-quotes"],
    "chrf": ["--metric", "chrf"],
    "no-dev": [],
}


def compare(data: Path, runs: list[str], dev_only: bool) -> None:
    """Times the whole command, with an empty compile cache."""
    target = data / ("dev" if dev_only else "test")
    answers = [read_lines(path) for path in references(target)]

    def row(name: str, dev: str, lines: list[str], seconds: str) -> None:
        scores = "- | -" if dev_only else f"{bleu(lines, answers):.2f} | {chrf(lines, answers):.2f}"
        print(f"| {name} | {dev} | {scores} | {seconds} |", flush=True)

    print("| Run | Dev, cross-validated | Test BLEU | Test chrF | Seconds |\n|---|---|---|---|---|")
    dev_answers = [read_lines(path) for path in references(data / "dev")]
    dev_systems = find_outputs([data / "dev" / "systems"])
    best = max(dev_systems, key=lambda name: bleu(read_lines(dev_systems[name]), dev_answers))
    for name, style in ((best, QuoteStyle()), ("restyled", QuoteStyle.of(chain(*dev_answers)))):
        on_dev, lines = (
            [*map(style.apply, read_lines(folder / "systems" / best))]
            for folder in (data / "dev", target)
        )
        row(name, f"{bleu(on_dev, dev_answers):.2f}", lines, "-")

    outputs = read_outputs(find_outputs([target / "systems"]))
    ranked = sorted(map(first_choices, outputs.values()), key=lambda lines: bleu(lines, answers))
    row("median system (the upper of two)", "-", ranked[len(ranked) // 2], "-")
    if "no-dev" in runs:
        row("equal weights", "-", Combiner.untuned(list(outputs)).combine(outputs), "-")

    for name in runs:
        done = combine(target, None if name == "no-dev" else data / "dev", RUNS[name])
        held_out = re.search(r"([\d.]+) combined", done.output.err)
        lines = done.output.out.split("\n")[:-1]
        row(name, held_out[1] if held_out else "-", lines, f"{done.value:.1f}")


def scale(data: Path) -> None:
    """Times applying equal weights to copies of the dev outputs, and to one long line."""
    outputs = read_outputs(find_outputs([data / "dev" / "systems"]))
    jobs = {
        f"{copies * len(next(iter(outputs.values()))):,} lines": {
            name: lists * copies for name, lists in outputs.items()
        }
        for copies in (1, 4, 16)
    }
    jobs["one line, the first 50 joined"] = {
        name: one_best([" ".join(first_choices(lists[:50]))]) for name, lists in outputs.items()
    }
    combiner = Combiner.untuned(list(outputs))
    combiner.combine({name: lists[:20] for name, lists in outputs.items()})  # compiles
    print("| Input | Seconds |\n|---|---|")
    for name, job in jobs.items():
        start = time.perf_counter()
        combiner.combine(job)
        print(f"| {name} | {time.perf_counter() - start:.1f} |", flush=True)


def small_dev(data: Path, size: int) -> None:
    """Tunes on each run of `size` dev lines, which holds only a few documents."""
    dev, test = (read_outputs(find_outputs([data / each / "systems"])) for each in ("dev", "test"))
    dev_answers, answers = ([*map(read_lines, references(data / each))] for each in ("dev", "test"))
    best = max(bleu(first_choices(lists), answers) for lists in test.values())
    print("| Dev lines | Test BLEU, less the best system's | Output |\n|---|---|---|")
    for stop in range(size, len(dev_answers[0]) + 1, size):
        lines = slice(stop - size, stop)
        outputs = {name: lists[lines] for name, lists in dev.items()}
        combiner = tune(outputs, [each[lines] for each in dev_answers]).combiner
        gain = bleu(combiner.combine(test), answers) - best
        output = combiner.single or "combined"
        print(f"| {lines.start + 1}-{stop} | {gain:+.2f} | {output} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=list(RUNS))
    parser.add_argument("--dev-only", action="store_true", help="leave the test set unread")
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--small-dev", type=int, metavar="LINES")
    options = parser.parse_args()
    if options.scaling:
        scale(options.data)
    elif options.small_dev:
        small_dev(options.data, options.small_dev)
    else:
        compare(options.data, options.only or list(RUNS), options.dev_only)
