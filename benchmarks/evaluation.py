"""Time `jaxmt evaluate` beside the sacrebleu command, and check that their figures are equal.

    python benchmarks/evaluation.py --data DIR [--repeats 3] [--ter]

DIR holds references named `ref-*` and a folder `systems/`, as one test set of WMT's does.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

BIN = Path(sys.executable).parent
PAIRED_SCORE = re.compile(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)")
P_VALUE = re.compile(r"\(p = ([\d.]+)\)")


def timed(command: list[Any], repeats: int) -> tuple[float, str]:
    """The median wall-clock seconds of the whole command, and what it prints."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, check=True)
        seconds.append(time.perf_counter() - start)
    return median(seconds), finished.stdout.decode()


def compare(
    title: str, systems: list[Path], references: list[Path], repeats: int, ter: bool
) -> None:
    metrics = ["bleu", "chrf", *["ter"] * ter]
    paired = len(systems) > 1
    ours = [BIN / "jaxmt", "evaluate", *systems, *(f"--ref={path}" for path in references)]
    ours += ["--json", *["--significance"] * paired, *["--ter"] * ter]
    peer = [BIN / "sacrebleu", *references, "-i", *systems, "-m", *metrics]
    peer += ["-w", "8", "-f", "text"]
    peer += ["--paired-bs", "--paired-jobs", "2"] if paired else ["--score-only"]

    our_seconds, our_output = timed(ours, repeats)
    peer_seconds, peer_output = timed(peer, repeats)

    records = json.loads(our_output)
    suffixes = ["", "_margin"] if paired else [""]
    found = [each[key + suffix] for each in records for key in metrics for suffix in suffixes]
    found += [each[f"{key}_p_value"] for each in records[1:] for key in metrics]
    expected = peer_output.split()
    if paired:
        expected = [*chain(*PAIRED_SCORE.findall(peer_output)), *P_VALUE.findall(peer_output)]
    gap = max(abs(mine - float(theirs)) for mine, theirs in zip(found, expected, strict=True))
    print(
        f"| {title} | {our_seconds:.2f} s | {peer_seconds:.2f} s "
        f"| {peer_seconds / our_seconds:.1f}x | {gap:.0e} |",
        flush=True,
    )


def joined(parts: list[Path], path: Path, lines: int | None = None) -> Path:
    every_line = b"".join(part.read_bytes() for part in parts).splitlines(keepends=True)
    path.write_bytes(b"".join(every_line[:lines]))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ter", action="store_true", help="time only one system, with TER")
    arguments = parser.parse_args()
    systems = sorted((arguments.data / "systems").iterdir())
    references = sorted(arguments.data.glob("ref-*"))

    print("| Work | jaxmt | sacrebleu | Ratio | Largest difference |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        first_lines = [joined([each], Path(scratch, each.name), 1) for each in references]
        repeated = [
            joined([each] * len(systems), Path(scratch, f"long-{each.name}")) for each in references
        ]
        cases = {
            "One system": (systems[:1], references),
            "One line": ([joined(systems[:1], Path(scratch, "line"), 1)], first_lines),
            "All outputs as one file": ([joined(systems, Path(scratch, "long"))], repeated),
            f"{len(systems)} systems, paired tests": (systems, references),
        }
        for title, files in list(cases.items())[: 1 if arguments.ter else None]:
            compare(title, *files, arguments.repeats, arguments.ter)


if __name__ == "__main__":
    main()
