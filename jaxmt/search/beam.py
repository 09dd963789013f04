"""Beam search by fairseq's rules, or sampling, for a whole batch in one `while_loop`.

Sentences finish at different steps, and shapes under jit cannot shrink. So the search runs in a
fixed number of lanes, and a lane whose sentence is done takes the next one that is waiting.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxmt.models.logits import IMPOSSIBLE
from jaxmt.models.seq2seq import Sources, is_kv_cache, with_beam
from jaxmt.search.choices import Best, Position, Sampled
from jaxmt.search.scorers import Scorer
from jaxmt.text.vocabulary import EOS, PAD


class Finished(NamedTuple):
    """Each sentence's hypotheses, in the order that they ended. A missing one scores -inf."""

    tokens: Int[Array, "batch beam width"]  # without the end-of-sentence id, then padding
    scores: Float[Array, "batch beam"]  # summed log-probability / length ** length_penalty


class _Lanes(NamedTuple):
    sentence: Int[Array, " lanes"]  # past the last sentence, the lane is idle
    length: Int[Array, " lanes"]
    finished: Int[Array, " lanes"]
    tokens: Int[Array, "lanes beam width"]
    previous: Int[Array, "lanes beam"]
    scores: Float[Array, "lanes beam"]
    state: PyTree


@partial(jax.jit, static_argnames=("beam", "width", "lanes"))
def beam_search(
    scorer: Scorer,
    sources: Sources,
    caps: Int[Array, " batch"],
    allowed: Bool[Array, " vocabulary"],
    length_penalty: float,
    choose: Best | Sampled = Best(),  # noqa: B008
    *,
    beam: int,
    width: int,
    lanes: int,
) -> Finished:
    """Search the rows whose cap, the most tokens of an output, is above 0. They must come first.

    No cap may exceed `width`.
    """
    memory, first_state = scorer.start(sources, steps=width + 1)
    count, batch = jnp.sum(caps > 0), len(caps)
    allowed = allowed.at[EOS].set(False)  # ending is weighed apart from continuing

    def begin(sentence: Array) -> _Lanes:
        zeros = jnp.zeros(lanes, jnp.int32)
        state = with_beam(_rows(first_state, sentence), beam)
        scores = jnp.tile(choose.first_scores(beam), (lanes, 1))
        tokens, previous = jnp.full((lanes, beam, width), PAD), jnp.full((lanes, beam), EOS)
        return _Lanes(sentence, zeros, zeros, tokens, previous, scores, state)

    def advance(carry: tuple[_Lanes, Finished]) -> tuple[_Lanes, Finished]:
        now, results = carry
        own_memory = memory if lanes == batch else _rows(memory, now.sentence)
        state, log_probs = scorer.step(own_memory, now.state, now.previous)

        at_cap = now.length >= _rows(caps, now.sentence)
        position = Position(now.sentence, now.length, now.scores, allowed, at_cap)
        parents, words, scores, may_end = choose(log_probs, position)
        scores = jnp.where(at_cap[:, None], -jnp.inf, scores)
        may_end &= ((now.length > 0) & (now.sentence < count))[:, None]
        endings = jnp.where(may_end, log_probs[..., EOS] + now.scores, -jnp.inf)
        results, finished = _record(results, now, endings, scores, length_penalty)

        tokens, state = _outside_journals(
            lambda x: jax.vmap(_rows)(x, parents), (now.tokens, state)
        )
        tokens = jnp.where(jnp.arange(width) == now.length[:, None, None], words[..., None], tokens)
        going_on = _Lanes(now.sentence, now.length + 1, finished, tokens, words, scores, state)

        done = at_cap | (finished >= beam)
        fresh = begin(now.sentence.max() + jnp.cumsum(done))
        return _outside_journals(partial(jax.vmap(jnp.where), ~done), going_on, fresh), results

    nothing = Finished(jnp.full((batch, beam, width), PAD), jnp.full((batch, beam), -jnp.inf))
    start = begin(jnp.arange(lanes)), nothing
    return jax.lax.while_loop(lambda carry: carry[0].sentence.min() < count, advance, start)[1]


def _record(
    results: Finished,
    now: _Lanes,
    endings: Float[Array, "lanes beam"],
    continuations: Float[Array, "lanes beam"],
    length_penalty: float,
) -> tuple[Finished, Int[Array, " lanes"]]:
    """Keep the endings that rank among the best `beam` candidates, until a sentence has `beam`."""
    beam = endings.shape[1]
    scores, picks = jax.lax.top_k(jnp.concatenate([endings, continuations], 1), beam)
    ends = (picks < beam) & (scores > IMPOSSIBLE / 2)
    # A place past the beam is out of bounds, so the write is dropped.
    places = (
        now.sentence[:, None],
        jnp.where(ends, now.finished[:, None] + ends.cumsum(1) - 1, beam),
    )
    normalized = scores / (now.length[:, None] + 1.0) ** length_penalty
    results = Finished(
        results.tokens.at[places].set(jax.vmap(_rows)(now.tokens, picks), mode="drop"),
        results.scores.at[places].set(normalized, mode="drop"),
    )
    return results, now.finished + ends.sum(1)


def _outside_journals(change: Callable[..., PyTree], tree: PyTree, *others: PyTree) -> PyTree:
    def changed(leaf: PyTree, *rest: PyTree) -> PyTree:
        return leaf if is_kv_cache(leaf) else change(leaf, *rest)

    return jax.tree.map(changed, tree, *others, is_leaf=is_kv_cache)


def _rows(tree: PyTree, indices: Array) -> PyTree:
    return jax.tree.map(lambda leaf: jnp.take(leaf, indices, axis=0, mode="clip"), tree)
