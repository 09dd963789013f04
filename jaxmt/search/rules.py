"""What a search may write and when it stops: fairseq's rules, or those of transformers."""

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int

from jaxmt.config.settings import DecodeConfig
from jaxmt.text.vocabulary import BOS, EOS, PAD, SPECIALS, UNK

LogProbs = Float[Array, "lanes beam vocabulary"]
Scores = Float[Array, "lanes beam"]
Lengths = Int[Array, " lanes"]


class Rules(struct.PyTreeNode):
    """The part of a `DecodeConfig` that the compiled search reads, which explains the fields."""

    length_penalty: float
    min_length: int
    prefix: tuple[int, ...]
    print_unknown: bool
    stopping: str = struct.field(pytree_node=False)
    at_cap: str = struct.field(pytree_node=False)
    no_repeat_ngram: int = struct.field(pytree_node=False)
    renormalize: bool = struct.field(pytree_node=False)

    @classmethod
    def of(cls, config: DecodeConfig) -> "Rules":
        rules = cls(**{name: getattr(config, name) for name in cls.__annotations__})
        rules = rules.replace(length_penalty=float(config.length_penalty))
        is_search = config.beam > 1 and not config.samples
        return rules if is_search else rules.replace(stopping="first")

    def constrain(
        self, log_probs: LogProbs, tokens: Int[Array, "lanes beam width"], length: Lengths
    ) -> LogProbs:
        """Ban what may not come next, and renormalise if asked to."""
        if self.no_repeat_ngram:
            prefix = jnp.tile(jnp.array(self.prefix, int), (*tokens.shape[:2], 1))
            written = jnp.concatenate([prefix, tokens], -1), length + len(self.prefix)
            log_probs = _without_repeats(log_probs, *written, self.no_repeat_ngram)
            log_probs = jax.nn.log_softmax(log_probs) if self.renormalize else log_probs
        ids = jnp.arange(log_probs.shape[-1])
        banned = (ids == PAD) | (((ids == BOS) | (ids == UNK)) & ~jnp.bool(self.print_unknown))
        banned = banned | ((ids == EOS) & (length < self.min_length)[:, None, None])
        if self.renormalize:  # only specials are banned here, so this needs no second softmax
            lost = jnp.exp(log_probs[..., : len(SPECIALS)]) * banned[..., : len(SPECIALS)]
            log_probs -= jnp.log(jnp.maximum(1 - lost.sum(-1, keepdims=True), 1e-7))
        return jnp.where(banned, -jnp.inf, log_probs)

    def ending_at_cap(self, log_probs: LogProbs) -> Scores | float:
        """What it costs to end at the cap, where nothing else is allowed."""
        return log_probs[..., EOS] if self.at_cap == "scored" else 0.0

    def normalize(self, scores: Scores, length: Lengths) -> Scores:
        return scores / (length[:, None] + 0.0 + len(self.prefix)) ** self.length_penalty

    def is_done(
        self, finished: Scores, live: Scores, length: Lengths, cap: Lengths
    ) -> Bool[Array, " lanes"]:
        """Whether to stop, given the finished hypotheses and the live ones of this length."""
        worst = finished.min(1)
        if self.stopping in ("first", "early"):
            # Where the cap cuts, those that reach it finish in the same step as those that end.
            return jnp.isfinite(worst) & ((length < cap) | (self.at_cap != "cut"))
        if self.stopping == "never":
            length = jnp.where(self.length_penalty > 0, cap + (self.at_cap != "cut"), length)
        return self.normalize(live, length).max(1) <= worst


def _without_repeats(
    log_probs: LogProbs, tokens: Int[Array, "lanes beam width"], length: Lengths, size: int
) -> LogProbs:
    """Ban each token that has already followed the last `size - 1`."""
    positions, length = jnp.arange(tokens.shape[-1]), length[:, None, None]
    follows = (positions >= size - 1) & (positions < length)
    for back in range(1, size):
        recent = jnp.take_along_axis(tokens, jnp.maximum(length - back, 0), -1)
        follows &= jnp.roll(tokens, back, -1) == recent
    ban = jax.vmap(jax.vmap(lambda row, ids: row.at[ids].set(-jnp.inf)))
    return ban(log_probs, jnp.where(follows, tokens, PAD))
