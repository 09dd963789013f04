"""All that search sees of a model or an ensemble: the next token's log-probabilities."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, PyTree

from jaxmt.config.settings import Mixing
from jaxmt.models.roles import Role
from jaxmt.models.seq2seq import Decoded, Seq2Seq, Sources, Tokens


class Scorer(Protocol):
    """Gives next-token log-probabilities. A pytree, so that jit takes its weights as arguments."""

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        """The memory and first state of each sentence."""

    def step(
        self, memory: PyTree, state: PyTree, tokens: Int[Array, "batch beam"]
    ) -> tuple[PyTree, Float[Array, "batch beam vocabulary"]]: ...

    def force(
        self, sources: Sources, targets: Tokens
    ) -> tuple[Float[Array, "batch length vocabulary"], Decoded]:
        """The same log-probabilities along given targets, and what the decoder did there."""


class ModelScorer(struct.PyTreeNode):
    """One model. Its matrices are laid out as `matmul` reads them: in float32, by columns."""

    weights: PyTree
    network: Seq2Seq = struct.field(pytree_node=False)
    pipelines: tuple[int, ...] = struct.field(pytree_node=False)  # the sources that it reads

    @classmethod
    def of(
        cls, network: Seq2Seq, params: PyTree, pipelines: tuple[int, ...], dtype: DTypeLike
    ) -> "ModelScorer":
        """Cast the weights and put them on the device, once and not at every step."""
        # As in training, only what is multiplied is rounded. A tied embedding is multiplied too.
        exact = {Role.BIAS, Role.NORM}
        exact |= {Role.EMBEDDING, Role.SCALED_EMBEDDING} if "output" in params else set()

        def cast(leaf: Any, role: Role) -> Any:
            return leaf if role in exact else leaf.astype(dtype, copy=False)

        weights = _transpose_matrices(network, jax.tree.map(cast, params, network.roles(params)))
        return cls(jax.device_put(weights), network, pipelines)

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        return self.bound.start(self._own(sources), steps)

    def step(self, memory: PyTree, state: PyTree, tokens: Array) -> tuple[PyTree, Array]:
        state, decoded = self.bound.step(memory, state, tokens)
        return state, self.bound.log_probs(decoded.features)

    def force(self, sources: Sources, targets: Tokens) -> tuple[Array, Decoded]:
        decoded = self.bound.decode(self._own(sources), targets)
        return self.bound.log_probs(decoded.features), decoded

    @property
    def bound(self) -> Seq2Seq:
        return self.network.bind({"params": _transpose_matrices(self.network, self.weights)})

    def _own(self, sources: Sources) -> Sources:
        return tuple(sources[index] for index in self.pipelines)


class EnsembleScorer(struct.PyTreeNode):
    """A weighted mean of probabilities (Jean et al. 2015), or of their logarithms, renormalised."""

    members: tuple[Scorer, ...]
    weights: Float[Array, " members"]  # summing to 1
    mixing: Mixing = struct.field(pytree_node=False)

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        memories, states = zip(*(one.start(sources, steps) for one in self.members), strict=True)
        return memories, states

    def step(self, memory: PyTree, state: PyTree, tokens: Array) -> tuple[PyTree, Array]:
        members = zip(self.members, memory, state, strict=True)
        states, log_probs = zip(
            *(member.step(m, s, tokens) for member, m, s in members), strict=True
        )
        return states, self._mix(log_probs)

    def force(self, sources: Sources, targets: Tokens) -> tuple[Array, Decoded]:
        forced = (member.force(sources, targets) for member in self.members)
        log_probs, decoded = zip(*forced, strict=True)
        return self._mix(log_probs), decoded[0]._replace(member_weights=None)

    def _mix(self, log_probs: tuple[Array, ...]) -> Array:
        weighted = zip(self.weights, log_probs, strict=True)
        if self.mixing == "log-probabilities":
            return jax.nn.log_softmax(sum(weight * one for weight, one in weighted))
        return reduce(jnp.logaddexp, (jnp.log(weight) + one for weight, one in weighted))


def ensemble_of(members: Sequence[Scorer], weights: np.ndarray, mixing: Mixing) -> Scorer:
    if len(members) == 1:
        return members[0]
    return EnsembleScorer(tuple(members), jax.device_put(weights.astype(np.float32)), mixing)


def _transpose_matrices(network: Seq2Seq, params: PyTree) -> PyTree:
    if jnp.dtype(network.dtype) != jnp.float32:
        return params
    roles = network.roles(params)
    return jax.tree.map(lambda x, r: x.T if r == Role.MATRIX and x.ndim == 2 else x, params, roles)
