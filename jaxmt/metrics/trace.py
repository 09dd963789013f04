"""What a model looked at while it wrote one sentence."""

from typing import NamedTuple

import numpy as np


class Trace(NamedTuple):
    source: list[str]
    target: list[str]
    attention: np.ndarray  # [target, source]
    member_weights: np.ndarray | None = None  # [target, members], for a fusion that has weights
