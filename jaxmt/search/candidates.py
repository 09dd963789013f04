"""What any search gives, and how long that may be. Nothing here imports JAX."""

from typing import NamedTuple

import numpy as np

from jaxmt.config.settings import MAX_TOKENS, DecodeConfig


class Candidate(NamedTuple):
    ids: list[int]
    score: float
    capped: bool  # the length cap ended it


def length_caps(config: DecodeConfig, source_lengths: np.ndarray) -> np.ndarray:
    """The most tokens of each output."""
    caps = (config.max_len_a or 0) * (source_lengths - 1) + (config.max_len_b or 0)
    if config.max_length and config.max_len_a is None and config.max_len_b is None:
        caps = caps + config.max_length
    return np.clip(caps, 1, config.max_length or MAX_TOKENS).astype(np.int32)
