"""Search and forced decoding of any number of lines, in a bounded number of shapes."""

import zlib
from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from jaxmt.config.settings import DecodeConfig
from jaxmt.data.sequences import Sequences, longest
from jaxmt.data.shortlist import Shortlist
from jaxmt.models.seq2seq import Decoded, Sources, Tokens, with_beam
from jaxmt.runtime.hardware import this_device
from jaxmt.search.beam import beam_search
from jaxmt.search.candidates import Candidate, length_caps
from jaxmt.search.choices import Best, Sampled
from jaxmt.search.dispatch import Shape, in_batches, next_power, padded_length, run_within_memory
from jaxmt.search.rules import Rules
from jaxmt.search.scorers import Scorer
from jaxmt.text.vocabulary import EOS, PAD

_SMALL_MODEL_BYTES = 128 << 20
_WIDE_ROWS = 2  # searched at once with room for the whole cap


def search_lines(
    scorer: Scorer,
    sources: tuple[Sequences, ...],
    config: DecodeConfig,
    batch_size: int | None,
    keep: int,
    shortlist: Shortlist | None = None,
) -> list[list[Candidate]]:
    """Each line's `keep` best candidates. Caps follow the first source's lengths.

    `shortlist` is that of a scorer whose tokens are places in each line's list.
    """
    beam = keep if config.samples else config.beam  # the best of more samples would be no sample

    def chooser(lines: np.ndarray, rows: int) -> Best | Sampled:
        if not config.samples:
            return Best()
        seeds = [zlib.crc32(str([config.seed, sources[0][line]]).encode()) for line in lines]
        padded = np.pad(np.array(seeds, np.uint32), (0, rows - len(lines)))
        return Sampled(jnp.asarray(padded), config.temperature or 1.0, config.top_k)

    def search_within(
        scorer: Scorer, lines: np.ndarray, shape: Shape, width: int
    ) -> tuple[list[list[Candidate]], np.ndarray]:
        """The lines' candidates, and which of the lines need more room than `width`."""
        caps, rows = length_caps(config, sources[0].lengths[lines]), shape.rows
        padded = _padded(sources, lines, shape)
        lanes = _hypotheses(rows, scorer) // beam >> shape.halvings
        found = run_within_memory(
            beam_search,
            scorer,
            padded,
            np.pad(np.minimum(caps, width), (0, rows - len(lines))),
            Rules.of(config),
            chooser(lines, rows),
            beam=beam,
            lanes=min(rows, max(1, lanes)),
            width=width,
        )
        tokens, scores, reached_cap = (array[: len(lines)] for array in found)
        if shortlist:
            tokens = shortlist.ids(padded[0][: len(lines)], tokens)
        candidates = list(map(partial(_candidates, keep=keep), tokens, scores, caps.tolist()))
        return candidates, np.flatnonzero(reached_cap & (caps > width))

    def search(scorer: Scorer, lines: np.ndarray, shape: Shape) -> list[list[Candidate]]:
        width = widest = int(length_caps(config, np.array(shape.length)))
        # A pretrained model's cap is far above most outputs, and the KV cache grows with it.
        if config.max_length and config.stopping != "never":
            width = min(widest, _usual_width(max(shape.length, config.min_length)))
        found, cramped = search_within(scorer, lines, shape, width)
        few = Shape(min(shape.rows, _WIDE_ROWS), shape.length)
        for start in range(0, len(cramped), few.rows):
            again = cramped[start : start + few.rows]
            wide, _ = search_within(scorer, lines[again], few, widest)
            for at, candidates in zip(again, wide, strict=True):
                found[at] = candidates
        return found

    return in_batches(search, scorer, longest(sources), this_device().search_tokens, batch_size)


def _usual_width(source_length: int) -> int:
    return source_length * 3 // 2 + 8


def _candidates(tokens: np.ndarray, scores: np.ndarray, cap: int, keep: int) -> list[Candidate]:
    sizes = (tokens != PAD).sum(-1).tolist()
    return [
        Candidate(tokens[k, : sizes[k]].tolist(), float(scores[k]), sizes[k] == cap)
        for k in np.argsort(-scores, kind="stable")[:keep]
        if np.isfinite(scores[k])
    ]


def score_lines(
    scorer: Scorer, sources: tuple[Sequences, ...], target: Sequences, batch_size: int | None
) -> list[float]:
    """Each target's total log-probability, its end included."""

    def score(scorer: Scorer, lines: np.ndarray, shape: Shape) -> list[float]:
        *read, written = _padded((*sources, target), lines, shape)
        return run_within_memory(_total_log_probs, scorer, (*read,), written)[: len(lines)].tolist()

    lengths = longest([*sources, target])
    return in_batches(score, scorer, lengths, this_device().forced_tokens, batch_size)


def rescore_lines(
    scorer: Scorer,
    sources: tuple[Sequences, ...],
    candidates: Sequences,
    beam: int,
    batch_size: int | None,
) -> list[list[float]]:
    """As `score_lines`, for `beam` candidates a line, which share its encoding."""

    def score(scorer: Scorer, lines: np.ndarray, shape: Shape) -> list[list[float]]:
        padded, (rows, length, _) = _padded(sources, lines, shape), shape
        own = (lines[:, None] * beam + np.arange(beam)).ravel()
        targets = candidates.pad(own, rows * beam, 2 * length).reshape(rows, beam, -1)
        return run_within_memory(_stepwise_log_probs, scorer, padded, targets)[
            : len(lines)
        ].tolist()

    device = this_device()
    # Targets get twice the room of sources, since steps past the longest are never taken.
    lengths = np.maximum(longest(sources), -(-candidates.lengths.reshape(-1, beam).max(1) // 2))
    rows = int(next_power(max(1, device.hypotheses // beam), 2))
    return in_batches(score, scorer, lengths, device.search_tokens, min(batch_size or rows, rows))


def trace_lines(scorer: Scorer, sources: tuple[Sequences, ...], target: Sequences) -> list[Decoded]:
    """What the decoder did at each position of a few targets, padding included."""
    lines, sides = np.arange(len(target)), (*sources, target)
    *read, written = _padded(
        sides, lines, Shape(len(lines), int(padded_length(longest(sides).max())))
    )
    decoded = jax.device_get(_decoded(scorer, (*read,), written))
    return [jax.tree.map(itemgetter(line), decoded) for line in lines]


@jax.jit
def _total_log_probs(scorer: Scorer, sources: Sources, targets: Tokens) -> Float[Array, " batch"]:
    log_probs, _ = scorer.force(sources, targets)
    picked = jnp.take_along_axis(log_probs, targets[..., None], -1)[..., 0]
    return jnp.where(targets != PAD, picked, 0).sum(-1)


@jax.jit
def _stepwise_log_probs(
    scorer: Scorer, sources: Sources, targets: Int[Array, "batch beam length"]
) -> Float[Array, "batch beam"]:
    batch, beam, length = targets.shape
    memory, state = scorer.start(sources, steps=length)

    def advance(position: Array, carry: tuple[PyTree, Array, Array]) -> tuple[PyTree, Array, Array]:
        (state, previous, totals), tokens = carry, targets[..., position]
        state, log_probs = scorer.step(memory, state, previous)
        picked = jnp.take_along_axis(log_probs, tokens[..., None], -1)[..., 0]
        return state, tokens, totals + jnp.where(tokens != PAD, picked, 0)

    first = with_beam(state, beam), jnp.full((batch, beam), EOS), jnp.zeros((batch, beam))
    return jax.lax.fori_loop(0, (targets != PAD).sum(-1).max(), advance, first)[2]


@jax.jit
def _decoded(scorer: Scorer, sources: Sources, targets: Tokens) -> Decoded:
    return scorer.force(sources, targets)[1]


def _padded(
    sides: tuple[Sequences, ...], lines: np.ndarray, shape: Shape
) -> tuple[np.ndarray, ...]:
    return tuple(side.pad(lines, shape.rows, shape.length) for side in sides)


def _hypotheses(rows: int, scorer: Scorer) -> int:
    """How many to search at once.

    With a lane for each line, all wait for the longest. But each step reads every weight, which
    for a large model costs more than the waiting.
    """
    device = this_device()
    is_small = sum(weights.nbytes for weights in jax.tree.leaves(scorer)) < _SMALL_MODEL_BYTES
    few = (count for most, count in device.few_hypotheses if is_small and rows <= most)
    return next(few, device.hypotheses)
