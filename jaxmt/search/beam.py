"""Beam search or sampling, for a whole batch in one `while_loop`.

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
from jaxmt.runtime.hardware import this_device
from jaxmt.search.choices import Best, Choice, Position, Sampled
from jaxmt.search.rules import Rules, Scores
from jaxmt.search.scorers import Scorer
from jaxmt.text.vocabulary import EOS, PAD


class Finished(NamedTuple):
    """Each sentence's hypotheses, in no order. A missing one scores -inf."""

    tokens: Int[Array, "batch beam width"]  # without the end-of-sentence id, then padding
    scores: Float[Array, "batch beam"]  # summed log-probability / length ** length_penalty
    reached_cap: Bool[Array, " batch"]  # so that a higher cap might give other hypotheses


class _Lanes(NamedTuple):
    """The search's state: in each lane, one sentence's live hypotheses."""

    sentence: Int[Array, " lanes"]  # its row of the batch; past the last one, the lane is idle
    length: Int[Array, " lanes"]  # tokens written so far
    tokens: Int[Array, "lanes beam width"]  # what each hypothesis has written, then padding
    previous: Int[Array, "lanes beam"]  # its last token, which the decoder reads next
    scores: Float[Array, "lanes beam"]  # its summed log-probability
    state: PyTree  # the decoder's


@partial(jax.jit, static_argnames=("beam", "width", "lanes"))
def beam_search(
    scorer: Scorer,
    sources: Sources,
    caps: Int[Array, " batch"],  # the most tokens of each output; 0 for the padding rows at the end
    rules: Rules,
    choose: Best | Sampled,
    *,
    beam: int,
    width: int,  # room for the longest cap
    lanes: int,  # sentences that are searched at once
) -> Finished:
    """Find `beam` hypotheses for each sentence. A step is: score, finish, reorder, refill."""
    memory, first_state = scorer.start(sources, steps=width + 1)
    count, batch = jnp.sum(caps > 0), len(caps)

    def begin(sentence: Array) -> _Lanes:
        zeros = jnp.zeros(lanes, jnp.int32)
        state = with_beam(_rows(first_state, sentence), beam)
        scores = jnp.tile(choose.first_scores(beam), (lanes, 1))
        tokens, previous = jnp.full((lanes, beam, width), PAD), jnp.full((lanes, beam), EOS)
        return _Lanes(sentence, zeros, tokens, previous, scores, state)

    def score(now: _Lanes, own_memory: PyTree, at_cap: Array) -> tuple[_Lanes, Choice, Scores]:
        """Run the decoder, and give the continuations and each hypothesis's score if it ends."""
        state, log_probs = scorer.step(
            memory if lanes == batch else own_memory, now.state, now.previous
        )
        allowed = rules.constrain(log_probs, now.tokens, now.length)
        choice = choose(allowed, Position(now.sentence, now.length, now.scores, at_cap))
        choice = choice._replace(scores=jnp.where(at_cap[:, None], -jnp.inf, choice.scores))
        end = jnp.where(at_cap[:, None], rules.ending_at_cap(log_probs), allowed[..., EOS])
        may_end = choice.may_end & (now.sentence < count)[:, None]
        endings = jnp.where(may_end, now.scores + end, -jnp.inf)
        return now._replace(state=state), choice, endings

    def refill(now: _Lanes, done: Bool[Array, " lanes"]) -> _Lanes:
        """Give each lane that is done the next waiting sentence."""
        fresh = begin(now.sentence.max() + jnp.cumsum(done))
        return _outside_kv_cache(partial(jax.vmap(jnp.where), ~done), now, fresh)

    def step(carry: tuple[_Lanes, Finished, PyTree]) -> tuple[_Lanes, Finished, PyTree]:
        now, results, own_memory = carry
        cap = _rows(caps, now.sentence)
        at_cap = now.length >= cap
        now, choice, endings = score(now, own_memory, at_cap)
        results = _finish(now, results, endings, choice.scores, rules, at_cap)
        now = _reorder(now, choice)
        done = rules.is_done(_rows(results.scores, now.sentence), now.scores, now.length, cap)
        now = refill(now, at_cap | done)
        is_new = (now.length == 0) & (now.sentence < count)
        return now, results, _reloaded(own_memory, memory, now.sentence, is_new)

    no_tokens, no_scores = jnp.full((batch, beam, width), PAD), jnp.full((batch, beam), -jnp.inf)
    results = Finished(no_tokens, no_scores, jnp.zeros(batch, bool))
    own_memory = None if lanes == batch else _rows(memory, jnp.arange(lanes))
    start = begin(jnp.arange(lanes)), results, own_memory
    return jax.lax.while_loop(lambda carry: carry[0].sentence.min() < count, step, start)[1]


def _finish(
    now: _Lanes,
    results: Finished,
    endings: Scores,
    continuations: Scores,
    rules: Rules,
    at_cap: Bool[Array, " lanes"],
) -> Finished:
    """Add the endings that rank among the step's best `beam` candidates, and keep `beam` in all."""
    beam, earlier = endings.shape[1], _rows(results, now.sentence)
    scores, picks = jax.lax.top_k(jnp.concatenate([endings, continuations], 1), beam)
    scores = jnp.where((picks < beam) & (scores > IMPOSSIBLE / 2), scores, -jnp.inf)
    scores = rules.normalize(scores, now.length + 1 - (at_cap & (rules.at_cap == "cut")))
    ranks = earlier.scores
    if rules.stopping == "first":  # what has finished is never replaced
        ranks = jnp.where(jnp.isfinite(ranks), jnp.inf, ranks)
    _, kept = jax.lax.top_k(jnp.concatenate([ranks, scores], 1), beam)
    tokens = jnp.concatenate([earlier.tokens, jax.vmap(_rows)(now.tokens, picks)], 1)
    tokens, scores = jax.vmap(_rows)((tokens, jnp.concatenate([earlier.scores, scores], 1)), kept)
    # An idle lane's row is padding, or out of bounds, where the write is dropped.
    return jax.tree.map(
        lambda whole, own: whole.at[now.sentence].set(own, mode="drop"),
        results,
        Finished(tokens, scores, at_cap),
    )


def _reorder(now: _Lanes, choice: Choice) -> _Lanes:
    """Replace the hypotheses by the chosen continuations, each with its parent's past."""
    parents, words, scores, _ = choice
    tokens, state = _outside_kv_cache(
        lambda x: jax.vmap(_rows)(x, parents), (now.tokens, now.state)
    )
    is_next = jnp.arange(tokens.shape[-1]) == now.length[:, None, None]
    tokens = jnp.where(is_next, words[..., None], tokens)
    return _Lanes(now.sentence, now.length + 1, tokens, words, scores, state)


def _reloaded(
    own: PyTree, memory: PyTree, sentence: Int[Array, " lanes"], is_new: Bool[Array, " lanes"]
) -> PyTree:
    """Copy the memory of each new sentence to its lane, and leave the other lanes' in place."""
    if own is None:
        return None

    def copied(lane: Array, own: PyTree, place: Array) -> PyTree:
        rows = _rows(memory, sentence[lane])
        return jax.tree.map(lambda old, new: old.at[place].set(new, mode="drop"), own, rows)

    lanes = jnp.arange(len(is_new))
    if not this_device().cheap_branches:
        return copied(lanes, own, jnp.where(is_new, lanes, len(lanes)))
    new = jnp.flatnonzero(is_new, size=len(lanes))
    return jax.lax.fori_loop(0, is_new.sum(), lambda at, own: copied(new[at], own, new[at]), own)


def _outside_kv_cache(change: Callable[..., PyTree], tree: PyTree, *others: PyTree) -> PyTree:
    def changed(leaf: PyTree, *rest: PyTree) -> PyTree:
        return leaf if is_kv_cache(leaf) else change(leaf, *rest)

    return jax.tree.map(changed, tree, *others, is_leaf=is_kv_cache)


def _rows(tree: PyTree, indices: Array) -> PyTree:
    return jax.tree.map(lambda leaf: jnp.take(leaf, indices, axis=0, mode="clip"), tree)
