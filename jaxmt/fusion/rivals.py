"""The two earlier fusion methods that Tan, Yin and Duan compare theirs with."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from jaxmt.fusion.topologies import NToN, NToOne
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.logits import Features, Logits, smoothed_loss
from jaxmt.models.seq2seq import Decoded, Sources, Tokens


class Zoph(NToOne):
    """Zoph and Knight (2016): s~ = tanh(W [s; c_1; ...; c_N]), from the summed final states."""

    def values(self, member: int, states: Array) -> Array:
        return self.members[member].context(states)

    def final(self, finals: list[Array]) -> Array:
        mapped = [start(final) for start, final in zip(self.starts, finals, strict=True)]
        return jnp.stack(mapped).sum(0)

    def matrices(self) -> PyTree:
        return (self.members[0].matrices(),)

    def context(self, matrices: PyTree, contexts: Array, s: Array) -> tuple[Array, None]:
        return contexts.sum(-2), None


class Garmash(NToN):
    """Garmash and Monz (2016): p = sum_i z_i p_i, with a learned gate z over the members' s~.

    Its features are its members', side by side.
    """

    def fuse_decoders(self, decoded: Decoded) -> Decoded:
        weights = self.fusion.weights(decoded.features, decoded.query)
        features = decoded.features.reshape(*decoded.features.shape[:-2], -1)
        return decoded._replace(features=features, member_weights=weights)

    def member_logits(self, features: Array, dropout: Dropout) -> list[Logits]:
        parts = zip(self.members, jnp.split(features, len(self.members), -1), strict=True)
        return [
            member.logits(part[..., : member.config.feature_dim], dropout.fork(f"member {index}"))
            for index, (member, part) in enumerate(parts)
        ]

    def log_probs(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Array:
        stacked = features.reshape(*features.shape[:-1], len(self.members), -1)
        gate = nn.log_softmax(self.fusion.scores(stacked, features))
        members = [nn.log_softmax(one.values()) for one in self.member_logits(features, dropout)]
        return nn.logsumexp(jnp.stack(members) + jnp.moveaxis(gate, -1, 0)[..., None], axis=0)

    def cross_entropy(
        self, sources: Sources, targets: Tokens, smoothing: float, dropout: Dropout = NO_DROPOUT
    ) -> Float[Array, ""]:
        features = self.decode(sources, targets, dropout).features
        log_probs = self.log_probs(features, dropout.over_time(targets.shape[1], axis=1))
        return smoothed_loss(log_probs[..., : self.target_size], targets, smoothing)

    def logits(self, features: Features, dropout: Dropout = NO_DROPOUT) -> Logits:
        """The members' mean logits: the affine stand-in for the mixture when it is fused again."""
        members = self.member_logits(features, dropout)
        return Logits(
            jnp.concatenate([one.inputs for one in members], -1),
            jnp.concatenate([one.kernel for one in members]) / len(members),
            jnp.stack([one.bias for one in members]).mean(0),
            self.target_size,
        )
