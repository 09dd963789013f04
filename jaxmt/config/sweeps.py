"""From `--sweep KEY=V1,V2` to the runs of a grid."""

import csv
import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from jaxmt.config.loading import Config, as_assignments, load_config
from jaxmt.config.settings import Experiment, GlyphStudy
from jaxmt.errors import UserError

Sweep = Mapping[str, Sequence[object]]  # the values of each key

MAX_RUNS = 1000
_MAX_NAME_BYTES = 100
_SEED_STEP = 1000


class Point(NamedTuple):
    """One run of a sweep."""

    recipe: str  # its settings apart from seeds, such as "train.dropout=0.1"
    seed: str
    config: Config

    @property
    def label(self) -> str:
        return f"{self.recipe} {self.seed}".strip()

    @property
    def folder_name(self) -> str:
        """The label, with a hash in place of whatever a file's name cannot hold."""
        if re.fullmatch(r"[\w.=+ -]+", self.label) and len(self.label.encode()) <= _MAX_NAME_BYTES:
            return self.label.replace(" ", ",")
        start = re.sub(r"[^\w.=+-]", "_", self.label, flags=re.ASCII)[:_MAX_NAME_BYTES]
        return f"{start}-{hashlib.sha256(ascii(self.label).encode()).hexdigest()[:8]}"


def parse_sweep(options: Sequence[str]) -> Sweep:
    """Read each `KEY=V1,V2`. A value that holds commas stands in quotation marks."""
    sweep: dict[str, list[str]] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        values = [value.strip() for value in next(csv.reader([text], skipinitialspace=True))]
        if not (values and all(values)):
            raise UserError(f"--sweep takes KEY=V1,V2, not {option!r}.")
        if sweep.setdefault(key, values) is not values:
            raise UserError(f"--sweep names {key} twice; give all its values at once.")
    return sweep


def grid(spec: str, assignments: Sequence[str], sweep: Sweep) -> list[Point]:
    """Load and check every combination. Each recipe runs once before any has its second seed."""
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise UserError(f"The sweep needs a list of values for {key}.")
        if key in ("bleu", "metrics"):
            raise UserError(f"The runs of a sweep are scored alike, so give {key} with --set.")
    if (count := math.prod(map(len, sweep.values()))) > MAX_RUNS:
        raise UserError(f"This sweep has {count:,} runs, and the limit is {MAX_RUNS:,}.")
    seeds = [key for key in sweep if key.endswith(".seed")]
    others = [key for key in sweep if key not in seeds]
    points: dict[Config, Point] = {}
    for values in product(*(sweep[key] for key in seeds + others)):
        chosen = dict(zip(seeds + others, values, strict=True))
        _, config = load_config(spec, [*assignments, *as_assignments(chosen)])
        if seeds and isinstance(config, GlyphStudy):
            raise UserError(
                "This study has seeds of its own; give their number with --set seeds=N."
            )
        if "train.seed" in sweep:
            config = _with_members_of_its_own(config)
        point = Point(_label(chosen, others), _label(chosen, seeds), config)
        if (earlier := points.setdefault(config, point)) is not point:
            raise UserError(f"The sweep's {earlier.label} and {point.label} are the same run.")
    return [*points.values()]


def _with_members_of_its_own(config: Config) -> Config:
    """Keep seeds 1 and 2 from sharing a fusion's member, which would understate their spread."""
    if not (isinstance(config, Experiment) and config.fusion):
        return config
    fusion, partner = config.fusion, config.partner
    if fusion.seed_step == 1:
        fusion = replace(fusion, seed_step=_SEED_STEP)
    if partner and "partner.train.seed" not in config.given:
        partner = replace(partner, train=replace(partner.train, seed=config.train.seed))
    return replace(config, fusion=fusion, partner=partner)


def _label(chosen: Mapping[str, object], keys: Sequence[str]) -> str:
    def shown(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    return " ".join(f"{key}={shown(chosen[key])}" for key in keys)
