"""What `jaxmt run --dry-run` prints."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxmt.config.reference import Setting
from jaxmt.reports.formats import printable

_VALUE_WIDTH = 16  # a longer value pushes its meaning aside


class PlannedStage(NamedTuple):
    action: str  # "reuse", "resume" or "build"
    kind: str
    label: str


def describe_settings(runs: Sequence[Sequence[Setting]]) -> str:
    """List each setting with its meaning, and with every value that the runs give it."""
    values: dict[tuple[str, str], dict[str, None]] = {}
    for key, value, meaning in (setting for run in runs for setting in run):
        values.setdefault((key, meaning), {})[value] = None
    width = max(len(key) for key, _ in values)
    rows = (
        f"  {key:{width}}  {printable(' | '.join(own)):{_VALUE_WIDTH}}  {meaning}".rstrip()
        for (key, meaning), own in values.items()
    )
    return "\n".join(["Settings", *rows])


def describe_stages(title: str, stages: Sequence[PlannedStage]) -> str:
    reused = sum(stage.action == "reuse" for stage in stages)
    rows = (f"  {action:6}  {kind:10}  {printable(label)}" for action, kind, label in stages)
    return "\n".join([f"{title}: {len(stages) - reused} to build, {reused} to reuse", *rows])
