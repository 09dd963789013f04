"""Search and forced decoding of any number of lines, in a bounded number of shapes."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from operator import itemgetter
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from jaxmt.config.settings import DecodeConfig
from jaxmt.data.sequences import Sequences, longest
from jaxmt.models.seq2seq import Decoded, Sources, Tokens, with_beam
from jaxmt.runtime.devices import cores, on_cpu
from jaxmt.runtime.hosts import gathered, this_host
from jaxmt.search.beam import beam_search
from jaxmt.search.candidates import Candidate, length_caps
from jaxmt.search.choices import Best, Sampled
from jaxmt.search.rules import Rules
from jaxmt.search.scorers import Scorer
from jaxmt.text.vocabulary import EOS, PAD

Result = TypeVar("Result")

_SHORTEST = 16
_SMALL_MODEL_BYTES = 128 << 20
_FEW_HYPOTHESES = {32: 40, 128: 80}  # for a batch of up to so many rows
_WIDE_ROWS = 2  # searched at once with room for the whole cap


class _Limits(NamedTuple):
    hypotheses: int  # lanes times beam: enough rows for an efficient matmul, and no more
    search_tokens: int
    forced_tokens: int  # forced decoding holds a row of log-probabilities for each


_CPU, _ACCELERATOR = _Limits(320, 8192, 1024), _Limits(5120, 65536, 8192)


def search_lines(
    scorer: Scorer,
    sources: tuple[Sequences, ...],
    config: DecodeConfig,
    batch_size: int | None,
    keep: int,
) -> list[list[Candidate]]:
    """Each line's `keep` best candidates. Caps follow the first source's lengths."""
    limits = _CPU if on_cpu() else _ACCELERATOR
    beam = keep if config.samples else config.beam  # the best of more samples would be no sample

    def chooser(lines: np.ndarray, rows: int) -> Best | Sampled:
        if not config.samples:
            return Best()
        seeds = [zlib.crc32(str([config.seed, sources[0][line]]).encode()) for line in lines]
        padded = np.pad(np.array(seeds, np.uint32), (0, rows - len(lines)))
        return Sampled(jnp.asarray(padded), config.temperature or 1.0, config.top_k)

    def search_within(
        scorer: Scorer, lines: np.ndarray, rows: int, length: int, width: int
    ) -> tuple[list[list[Candidate]], np.ndarray]:
        """The lines' candidates, and which of the lines need more room than `width`."""
        caps = length_caps(config, sources[0].lengths[lines])
        found = beam_search(
            scorer,
            tuple(side.pad(lines, rows, length) for side in sources),
            np.pad(np.minimum(caps, width), (0, rows - len(lines))),
            Rules.of(config),
            chooser(lines, rows),
            beam=beam,
            lanes=min(rows, max(1, _hypotheses(limits, rows, scorer) // beam)),
            width=width,
        )
        tokens, scores, reached_cap = (np.asarray(array)[: len(lines)] for array in found)
        candidates = list(map(partial(_candidates, keep=keep), tokens, scores, caps.tolist()))
        return candidates, np.flatnonzero(reached_cap & (caps > width))

    def search(scorer: Scorer, lines: np.ndarray, rows: int, length: int) -> list[list[Candidate]]:
        width = widest = int(length_caps(config, np.array(length)))
        # A pretrained model's cap is far above most outputs, and the KV cache grows with it.
        if config.max_length and config.stopping != "never":
            width = min(widest, _usual_width(max(length, config.min_length)))
        found, cramped = search_within(scorer, lines, rows, length, width)
        for start in range(0, len(cramped), _WIDE_ROWS):
            again = cramped[start : start + _WIDE_ROWS]
            wide, _ = search_within(scorer, lines[again], min(rows, _WIDE_ROWS), length, widest)
            for at, candidates in zip(again, wide, strict=True):
                found[at] = candidates
        return found

    return _in_batches(search, scorer, longest(sources), limits.search_tokens, batch_size)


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

    def score(scorer: Scorer, lines: np.ndarray, rows: int, length: int) -> list[float]:
        padded = tuple(side.pad(lines, rows, length) for side in sources)
        totals = _total_log_probs(scorer, padded, target.pad(lines, rows, length))
        return np.asarray(totals)[: len(lines)].tolist()

    limits = _CPU if on_cpu() else _ACCELERATOR
    return _in_batches(score, scorer, longest([*sources, target]), limits.forced_tokens, batch_size)


def rescore_lines(
    scorer: Scorer,
    sources: tuple[Sequences, ...],
    candidates: Sequences,
    beam: int,
    batch_size: int | None,
) -> list[list[float]]:
    """As `score_lines`, for `beam` candidates a line, which share its encoding."""

    def score(scorer: Scorer, lines: np.ndarray, rows: int, length: int) -> list[list[float]]:
        padded = tuple(side.pad(lines, rows, length) for side in sources)
        own = (lines[:, None] * beam + np.arange(beam)).ravel()
        targets = candidates.pad(own, rows * beam, 2 * length).reshape(rows, beam, -1)
        return np.asarray(_stepwise_log_probs(scorer, padded, targets))[: len(lines)].tolist()

    limits = _CPU if on_cpu() else _ACCELERATOR
    # Targets get twice the room of sources, since steps past the longest are never taken.
    lengths = np.maximum(longest(sources), -(-candidates.lengths.reshape(-1, beam).max(1) // 2))
    rows = min(batch_size or limits.hypotheses, _power_of_two(max(1, limits.hypotheses // beam)))
    return _in_batches(score, scorer, lengths, limits.search_tokens, rows)


def trace_lines(scorer: Scorer, sources: tuple[Sequences, ...], target: Sequences) -> list[Decoded]:
    """What the decoder did at each position of a few targets, padding included."""
    lines, length = np.arange(len(target)), _padded_length(longest([*sources, target]).max())
    padded = tuple(side.pad(lines, len(lines), length) for side in sources)
    decoded = jax.device_get(_decoded(scorer, padded, target.pad(lines, len(lines), length)))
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


def _in_batches(
    work: Callable[[Scorer, np.ndarray, int, int], list[Result]],
    scorer: Scorer,
    lengths: np.ndarray,
    max_tokens: int,
    max_rows: int | None,
) -> list[Result]:
    """`work(scorer, lines, rows, length)` for each batch, with the results in the lines' order."""
    # Hosts take the batches in turn, and so do their devices, each with a copy of the weights.
    host = this_host()
    batches = list(_batches(lengths, max_tokens, max_rows))[host.number :: host.total]
    copies = [jax.device_put(scorer, device) for device in jax.local_devices()[: len(batches)]]
    results: dict[int, Result] = {}
    # Threads overlap one shape's compiling, and the host's work, with another batch's run.
    with ThreadPoolExecutor(min(3 + len(copies), cores())) as pool:
        done = pool.map(lambda batch, copy: work(copy, *batch), batches, cycle(copies))
        for (lines, *_), found in zip(batches, done, strict=True):
            results.update(zip(lines.tolist(), found, strict=True))
    results = {line: found for share in gathered(results) for line, found in share.items()}
    return [results[line] for line in range(len(lengths))]


def _batches(
    lengths: np.ndarray, max_tokens: int, max_rows: int | None
) -> Iterator[tuple[np.ndarray, int, int]]:
    """Lines of like length, longest first so that a batch's last lanes finish together."""
    waiting = np.argsort(-lengths, kind="stable")
    padded = np.array([_padded_length(length) for length in lengths[waiting]])
    while len(waiting):
        length = int(padded[0])
        most_rows = min(max(1, max_tokens // length), max_rows or max_tokens)
        # If the next shorter lines fit in the same batch, that saves compiling their shape.
        alike, nearly = int(np.sum(padded == length)), int(np.sum(padded >= length // 2))
        count = nearly if nearly <= most_rows else alike
        lines, waiting, padded = waiting[:count], waiting[count:], padded[count:]
        rows = min(_power_of_two(count), most_rows)
        for start in range(0, count, rows):
            yield lines[start : start + rows], rows, length


def _hypotheses(limits: _Limits, rows: int, scorer: Scorer) -> int:
    """How many to search at once.

    With a lane for each line, all wait for the longest. But each step reads every weight, which
    for a large model costs more than the waiting.
    """
    is_small = sum(weights.nbytes for weights in jax.tree.leaves(scorer)) < _SMALL_MODEL_BYTES
    few = (count for most, count in _FEW_HYPOTHESES.items() if rows <= most)
    return next(few, limits.hypotheses) if on_cpu() and is_small else limits.hypotheses


def _padded_length(length: int) -> int:
    return max(_SHORTEST, _power_of_two(length))


def _power_of_two(at_least: int) -> int:
    return 1 << (int(at_least) - 1).bit_length()
