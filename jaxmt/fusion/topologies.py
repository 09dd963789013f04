"""Where members are fused: N encoders to 1 decoder, N to N, or 1 to N (Tan, Yin and Duan 2019).

Each topology holds whole members and calls only the parts that it keeps. Flax creates weights
on first use, so the other parts have none.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from jaxmt.config.architecture import FusedConfig
from jaxmt.fusion.methods import FUSIONS, ConcatFusion, GateFusion
from jaxmt.models.attention import Memory
from jaxmt.models.dropout import NO_DROPOUT, Dropout
from jaxmt.models.layers import ChangeOfBasis, Linear, padded_size
from jaxmt.models.lstm import DecoderMatrices, DecoderState
from jaxmt.models.roles import MEMBER_PREFIX, frozen, roles_of
from jaxmt.models.seq2seq import Decoded, Recurrent, Seq2Seq, Sources, Tokens


def member_name(index: int) -> str:
    """The key of a member's weights among a fusion's."""
    return f"{MEMBER_PREFIX}{index}"


class Fused(Seq2Seq):
    """Members, the module that fuses their vectors, and an output layer of its own."""

    config: FusedConfig
    members: tuple[Any, ...]

    def setup(self) -> None:
        config, indices = self.config, range(len(self.members))
        # Of the rivals, Garmash and Monz use the gate, and Zoph and Knight no fusion module.
        fusion = partial(ConcatFusion, wide=True) if config.wide else FUSIONS.get(config.method)
        self.fusion = (fusion or GateFusion)(config.gate_dim, self.dtype)
        # Concatenating decoders needs no common basis, since its matrix absorbs any.
        rotates = config.aligned and (config.topology == "N-1" or not self.fusion.ends_in_tanh)
        self.rotations = [
            ChangeOfBasis(rotates and index > 0, self.dtype, name=f"alignments_{index}")
            for index in indices
        ]
        self.starts = [ChangeOfBasis(config.aligned, self.dtype) for _ in indices]  # of decoders
        self.output = Linear(config.feature_dim, padded_size(self.target_size), self.dtype)

    @nn.nowrap
    def roles(self, params: PyTree) -> PyTree:
        members = {member_name(index): one.roles for index, one in enumerate(self.members)}
        return {name: members.get(name, roles_of)(part) for name, part in params.items()}

    @nn.nowrap
    def rematerialized(self) -> "Fused":
        return self.clone(members=tuple(member.rematerialized() for member in self.members))

    @nn.nowrap
    def with_frozen_members(self, roles: PyTree) -> PyTree:
        names = map(member_name, range(len(self.members)))
        return roles | {name: frozen(roles[name]) for name in names}

    @nn.nowrap
    def each_member(
        self, sources: Sources, dropout: Dropout
    ) -> Iterator[tuple[Any, Sources, Dropout]]:
        """Each member, with the sources that it reads and dropout of its own."""
        for index, member in enumerate(self.members):
            own = tuple(sources[pipeline] for pipeline in self.config.sources[index])
            yield member, own, dropout.fork(f"member {index}")

    def stack(self, features: list[Array]) -> Float[Array, "*positions members dim"]:
        """The members' features on one axis, narrower ones padded with zeros."""
        spare = [self.config.member_dim - x.shape[-1] for x in features]
        widths = [[(0, 0)] * (features[0].ndim - 1) + [(0, extra)] for extra in spare]
        return jnp.stack(list(map(jnp.pad, features, widths)), -2)

    def fuse_decoders(self, decoded: Decoded) -> Decoded:
        """Fuse stacked attentional states, then apply the paper's activation once."""
        stacked = jnp.unstack(decoded.features, axis=-2)
        rotated = [rotate(x) for rotate, x in zip(self.rotations, stacked, strict=True)]
        fused, weights = self.fusion(jnp.stack(rotated, -2), decoded.query)
        features = fused if self.fusion.ends_in_tanh else jnp.tanh(fused)
        return decoded._replace(features=features, member_weights=weights)


class NToN(Fused):
    """Independent translators of any kind, whose attentional states are fused (section 2.2)."""

    @property
    def reads_packed_rows(self) -> bool:
        return all(member.reads_packed_rows for member in self.members)

    def start(self, sources: Sources, steps: int) -> tuple[PyTree, PyTree]:
        members = self.each_member(sources, NO_DROPOUT)
        memories, states = zip(*(one.start(own, steps) for one, own, _ in members), strict=True)
        return memories, states

    def decode(self, sources: Sources, targets: Tokens, dropout: Dropout = NO_DROPOUT) -> Decoded:
        members = self.each_member(sources, dropout)
        return self.join([member.decode(own, targets, dropout) for member, own, dropout in members])

    def step(self, memory: PyTree, state: PyTree, tokens: Tokens) -> tuple[PyTree, Decoded]:
        members = zip(self.members, memory, state, strict=True)
        states, decoded = zip(*(member.step(*own, tokens) for member, *own in members), strict=True)
        return states, self.join(list(decoded))

    def join(self, decoded: list[Decoded]) -> Decoded:
        stacked = self.stack([one.features for one in decoded])
        return self.fuse_decoders(decoded[0]._replace(features=stacked))


class NToOne(Fused, Recurrent):
    """The first member's decoder attends to every encoder and fuses the contexts (section 2.1)."""

    def encode(
        self, sources: Sources, dropout: Dropout = NO_DROPOUT
    ) -> tuple[list[Memory], PyTree]:
        members = self.each_member(sources, dropout)
        encoded = [member.encoder(own[0], dropout) for member, own, dropout in members]
        memories = [
            self.members[index].memory(one, self.values(index, one.states))
            for index, one in enumerate(encoded)
        ]
        return memories, self.members[0].decoder.start(self.final([one.final for one in encoded]))

    def values(self, member: int, states: Array) -> Array:
        return self.rotations[member](states)

    def final(self, finals: list[Array]) -> Array:
        return finals[0]

    def matrices(self) -> PyTree:
        return self.members[0].matrices(), self.members[0].context.matrix()

    def context(self, matrices: PyTree, contexts: Array, s: Array) -> tuple[Array, Array | None]:
        """The contexts' share of the attentional state, and the members' weights."""
        fused, weights = self.fusion(contexts, s)
        return matrices[1](fused), weights

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> Array:
        return self.members[0].embed(tokens, dropout)

    def advance(
        self,
        matrices: PyTree,
        memory: list[Memory],
        state: DecoderState,
        embedded: Array,
        dropout: Dropout,
    ) -> tuple[DecoderState, Decoded]:
        decoder = self.members[0].decoder
        cells, s = decoder.recur(matrices[0], state, embedded, dropout)
        contexts, attention = zip(*(one.attend(s) for one in memory), strict=True)
        context, weights = self.context(matrices, jnp.stack(contexts, -2), s)
        features = decoder.combine(matrices[0], s, context, dropout)
        return DecoderState(cells, features), Decoded(features, s, attention[0], weights)


class OneToN(Fused, Recurrent):
    """The first member's encoder serves every decoder, whose states are fused (section 2.3).

    The first decoder attends, and all share its context.
    """

    def encode(self, sources: Sources, dropout: Dropout = NO_DROPOUT) -> tuple[Memory, PyTree]:
        first, own, dropout = next(self.each_member(sources, dropout))
        encoded = first.encoder(own[0], dropout)
        # Weighting commutes with each decoder's projection of the context, so that comes first.
        values = jnp.concatenate([member.context(encoded.states) for member in self.members], -1)
        states = [
            member.decoder.start(self.starts[index](encoded.final) if index else encoded.final)
            for index, member in enumerate(self.members)
        ]
        return first.memory(encoded, values), states

    def matrices(self) -> list[DecoderMatrices]:
        return [member.matrices() for member in self.members]

    def embed(self, tokens: Int[Array, "*positions"], dropout: Dropout) -> list[Array]:
        members = enumerate(self.members)
        return [member.embed(tokens, dropout.fork(f"member {index}")) for index, member in members]

    def advance(
        self,
        matrices: list[DecoderMatrices],
        memory: Memory,
        state: list[DecoderState],
        embedded: list[Array],
        dropout: Dropout,
    ) -> tuple[list[DecoderState], Decoded]:
        states = []
        for index, member in enumerate(self.members):
            own = dropout.fork(f"member {index}")
            cells, s = member.decoder.recur(matrices[index], state[index], embedded[index], own)
            if index == 0:
                query, (shared, attention) = s, memory.attend(s)
                contexts = jnp.split(shared, len(self.members), -1)
            features = member.decoder.combine(matrices[index], s, contexts[index], own)
            states.append(DecoderState(cells, features))
        return states, Decoded(self.stack([one.feed for one in states]), query, attention)

    def finish(self, decoded: Decoded) -> Decoded:
        return self.fuse_decoders(decoded)
