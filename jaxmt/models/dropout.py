"""Dropout whose masks are a hash of each sentence's own seed.

A sentence gets the same masks on any device, at any padding and after any restart. The hash also
fuses into the operations around it, while JAX's generators cost a CPU some 10 ns a value.
"""

import zlib

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, UInt32

_GOLDEN_RATIO = np.uint32(0x9E3779B9)


class Dropout(struct.PyTreeNode):
    """A dropout rate, and a seed for each vector that it applies to. The default drops nothing."""

    seeds: UInt32[Array, "*vectors"] | None = None
    rate: Float[Array, ""] | None = None

    def fork(self, name: str) -> "Dropout":
        """Dropout with independent masks, for another place in the network."""
        if self.seeds is None:
            return self
        return self.replace(seeds=_mix(self.seeds ^ jnp.uint32(zlib.crc32(name.encode()))))

    def over_time(self, steps: int, axis: int = 0) -> "Dropout":
        """Dropout with independent masks for each of `steps` positions, on a new axis."""
        if self.seeds is None:
            return self
        return self.replace(seeds=jnp.moveaxis(_streams(self.seeds, steps), -1, axis))

    def drop(self, x: Float[Array, "*vectors dim"], name: str) -> Float[Array, "*vectors dim"]:
        seeds = self.fork(name).seeds
        if seeds is None or self.rate is None:
            return x
        kept = _streams(seeds, x.shape[-1]) >= (self.rate * 2.0**32).astype(jnp.uint32)
        return jnp.where(kept, x * (1 / (1 - self.rate)), 0)


NO_DROPOUT = Dropout()


def _streams(seeds: UInt32[Array, "*vectors"], count: int) -> UInt32[Array, "*vectors count"]:
    return _mix(seeds[..., None] + jnp.arange(count, dtype=jnp.uint32) * _GOLDEN_RATIO)


def _mix(bits: Array) -> Array:
    """MurmurHash3's finaliser: each input bit flips each output bit half of the time."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
