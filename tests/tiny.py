"""Models small enough to check by hand, with weights large enough to show a mistake."""

from dataclasses import replace

import jax
import numpy as np

from jaxmt.config.architecture import (
    FusedConfig,
    LSTMConfig,
    RNNSearchConfig,
    SutskeverConfig,
    TransformerConfig,
)
from jaxmt.config.settings import DecodeConfig
from jaxmt.data.sequences import Pairs, Sequences
from jaxmt.fusion.build import initial_params
from jaxmt.models.auxiliary import glyph_auxiliary
from jaxmt.store.model import Model
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import SPECIALS

WORDS = tuple("abcdefgh")
SIZE = len(SPECIALS) + len(WORDS)

LSTM = LSTMConfig(
    source_embedding_dim=5, target_embedding_dim=7, encoder_dim=3, decoder_dim=6, output_dim=6
)
DEEP = replace(LSTM, layers=2, encoder_dim=4, decoder_dim=5, output_dim=7, tied=True)
RNNSEARCH = RNNSearchConfig(
    source_embedding_dim=5,
    target_embedding_dim=7,
    encoder_dim=3,
    decoder_dim=4,
    attention_dim=8,
    output_dim=2,
)
SUTSKEVER = SutskeverConfig(source_embedding_dim=5, target_embedding_dim=7, dim=4)
TRANSFORMER = TransformerConfig(
    encoder_layers=1, decoder_layers=2, dim=8, heads=2, feedforward_dim=5, norm="pre"
)
METHODS = ["average", "weight", "concat", "gate"]
FUSIONS = [
    *(("N-1", method) for method in [*METHODS, "attention", "zoph"]),
    *(("N-N", method) for method in [*METHODS, "garmash"]),
    *(("1-N", method) for method in METHODS),
]


def fused(topology, method, members=(LSTM, LSTM), aligned=True):
    return FusedConfig(topology, method, members, ((0,),) * len(members), aligned, gate_dim=4)


def model(architecture=LSTM, seed=0, words=WORDS):
    source, target = (Pipeline("xx", "tokens", side, words) for side in (True, False))
    blank = Model(architecture, (source,), target, DecodeConfig(max_len_a=1, max_len_b=3))
    shapes = jax.eval_shape(lambda: initial_params(blank.network(), 1, 0))
    normal = np.random.default_rng(seed).normal
    params = jax.tree.map(lambda x: normal(0, 0.6, x.shape).astype(np.float32), shapes)
    return replace(blank, params=params)


def sentences(count, seed=0, longest=6):
    """Lists of ids, of unequal lengths."""
    random = np.random.default_rng(seed)
    lengths = random.integers(1, longest + 1, count)
    return [random.integers(len(SPECIALS), SIZE, length).tolist() for length in lengths]


def padded(lists, spare_rows=0, spare_columns=0):
    width = max(map(len, lists)) + 1 + spare_columns
    return Sequences.of(lists).pad(np.arange(len(lists)), len(lists) + spare_rows, width)


def lines(lists):
    return [" ".join(WORDS[index - len(SPECIALS)] for index in ids) for ids in lists]


def pairs(count, seed=0):
    """A task that can be learnt: reverse the source."""
    sources = sentences(count, seed)
    targets = [ids[::-1] for ids in sources]
    return Pairs((Sequences.of(sources),), Sequences.of(targets), np.arange(count))


def glyphs(weight):
    """An auxiliary loss on random bitmaps of 9 dots, which the last word lacks."""
    bitmaps = np.random.default_rng(0).integers(2, size=(SIZE, 9)).astype(np.float32)
    present = np.isin(np.arange(SIZE), range(len(SPECIALS), SIZE - 1))
    return glyph_auxiliary(bitmaps, present, LSTM.source_embedding_dim, weight, "float32")
