"""Alignment by the fewest insertions, deletions, substitutions and block shifts."""

from jaxmt.combine.align.links import HypothesisGroup, Lexicon, Links
from jaxmt.metrics.ter import ter


def align_ter(group: HypothesisGroup, _: Lexicon) -> list[Links]:
    return [ter(words, group.backbone)[1] for words in group.hypotheses]
