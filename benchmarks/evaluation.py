"""`jaxmt evaluate` beside the sacrebleu command, with a check that their figures are equal."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchmarks.measure import JAXMT, Row, Setup, run

PAIRED_SCORE = re.compile(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)")
P_VALUE = re.compile(r"\(p = ([\d.]+)\)")


def compare(work: str, systems: list[Path], references: list[Path], ter: bool = False) -> Row:
    metrics, paired = ["bleu", "chrf", *["ter"] * ter], len(systems) > 1
    command = [JAXMT, "evaluate", *systems, *(f"--ref={path}" for path in references)]
    command += ["--json", *["--significance"] * paired, *["--ter"] * ter]
    peer = [JAXMT.with_name("sacrebleu"), *references, "-i", *systems, "-m", *metrics]
    peer += ["-w", "8", "-f", "text"]
    peer += ["--paired-bs", "--paired-jobs", "2"] if paired else ["--score-only"]
    _, ours, theirs = run(command), run(command), run(peer)  # the first may compile

    records, printed = json.loads(ours.output.out), theirs.output.out
    suffixes = ["", "_margin"] if paired else [""]
    found = [each[key + suffix] for each in records for key in metrics for suffix in suffixes]
    found += [each[f"{key}_p_value"] for each in records[1:] for key in metrics]
    expected = printed.split()
    if paired:
        expected = [*chain(*PAIRED_SCORE.findall(printed)), *P_VALUE.findall(printed)]
    gap = max(abs(mine - float(other)) for mine, other in zip(found, expected, strict=True))
    if gap > 1e-4:
        raise SystemExit(f"On {work}, a figure differs from sacrebleu's by {gap}.")
    return Row(f"Evaluate {work}", "s", ours, "sacrebleu", theirs, remark=f"Within {gap:.0e}")


def rows(setup: Setup) -> Iterator[Row]:
    systems = sorted((setup.data / "dev/systems").iterdir())
    references = sorted(setup.data.glob("dev/ref-*"))

    def joined(parts: list[Path], name: str, count: int | None = None) -> Path:
        lines = b"".join(part.read_bytes() for part in parts).splitlines(keepends=True)
        (setup.scratch / name).write_bytes(b"".join(lines[:count]))
        return setup.scratch / name

    yield compare(f"{len(systems)} systems, paired tests", systems, references)
    repeated = [joined([each] * len(systems), f"long-{each.name}") for each in references]
    yield compare("them as one long file", [joined(systems, "long")], repeated)
    yield compare("one system, with TER", systems[:1], references, ter=True)
    yield compare("one system", systems[:1], references)
    first_lines = [joined([each], each.name, 1) for each in references]
    yield compare("one line", [joined(systems[:1], "line", 1)], first_lines)
