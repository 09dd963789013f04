"""The rows as a table and a plot. Suites that were not run again keep their last rows."""

import json
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import Measurement, Row
from jaxmt.io.writing import write_lines

HEADER = (
    "| Work | jaxmt | Peer | Ratio | Target | Compiling | Memory | |\n"
    "|---|--:|--:|--:|--:|--:|--:|---|"
)


def line_of(row: Row) -> str:
    def amount(measured: Measurement) -> str:
        return f"{measured.value:,.0f}" if measured.value >= 100 else f"{measured.value:.3g}"

    cells = [
        row.work,
        f"{amount(row.ours)} {row.unit}",
        row.theirs and f"{row.peer} {amount(row.theirs)}",
        row.ratio and f"{row.ratio:.2f}x",
        row.target and f"{row.target:g}x",
        row.ours.compile_seconds and f"{row.ours.compile_seconds:.0f} s",
        row.ours.gigabytes and f"{row.ours.gigabytes:.1f} GB",
        row.remark,
    ]
    return f"| {' | '.join(cell or '' for cell in cells)} |"


def write_report(
    folder: Path, suite: str, rows: list[Row], order: list[str], parts: Sequence[str]
) -> None:
    """Write a suite's rows. If only some `parts` were run, its earlier rows of other work stay."""
    folder.mkdir(parents=True, exist_ok=True)
    records = [
        {"work": row.work, "peer": row.peer, "ratio": row.ratio, "target": row.target}
        | {"line": line_of(row)}
        for row in rows
    ]
    if (own := folder / f"{suite}.json").exists() and parts:
        done = {*parts, *(row.work for row in rows)}  # a part that failed left a row of its name
        records[:0] = [each for each in json.loads(own.read_bytes()) if each["work"] not in done]
    write_lines(own, [json.dumps(records, indent=1)])
    paths = [folder / f"{name}.json" for name in order]
    records = [each for path in paths if path.exists() for each in json.loads(path.read_bytes())]
    write_lines(folder / "speed.md", [HEADER, *(each["line"] for each in records)])
    if compared := [each for each in records if each["ratio"]]:
        _plot(compared, folder / "speed.png")


def _plot(records: list[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    plot = Figure((10, 1 + 0.25 * len(records)), layout="constrained")
    axes, places = plot.subplots(), range(len(records))
    ratios, targets = ([each[key] for each in records] for key in ("ratio", "target"))
    colours = ["C1" if r < (t or 1) else "C0" for r, t in zip(ratios, targets, strict=True)]
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
    axes.scatter(targets, places, marker="|", color="black", s=120, zorder=3)
    axes.set_yticks(places, [f"{each['work']} ({each['peer']})" for each in records], fontsize=8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(*ratios, 1) / 1.5, max(*ratios, 1) * 1.5)
    axes.set_ylim(len(records), -1)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("As fast as the peer. A mark is a target; orange falls short.")
    plot.savefig(path, dpi=90)
