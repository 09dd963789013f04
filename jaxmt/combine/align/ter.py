"""Alignment by the fewest insertions, deletions, substitutions and block shifts."""

from collections.abc import Sequence

from jaxmt.combine.align.links import HypothesisGroup, Links
from jaxmt.combine.threads import threaded_map
from jaxmt.metrics.ter import ter


def align_ter(groups: Sequence[HypothesisGroup]) -> list[list[Links]]:
    return threaded_map(lambda b: [ter(words, b.backbone)[1] for words in b.hypotheses], groups)
