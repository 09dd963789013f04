"""fairseq's Transformer for IWSLT: six layers a side, 512 wide, 30,000 words, beam 5."""

from collections.abc import Iterator

from benchmarks.against_fairseq import Comparison
from benchmarks.measure import Row, Setup
from jaxmt.config.architecture import TransformerConfig


def rows(setup: Setup) -> Iterator[Row]:
    architecture = TransformerConfig(heads=4, feedforward_dim=1024)
    comparison = Comparison(setup, "Transformer", architecture, "transformer_iwslt_de_en")
    yield comparison.training("32-token lines", comparison.fixed_length_lines(512), 2)
    yield from comparison.decoding(5, {64: (64, 2), 1: (8, 2)})
