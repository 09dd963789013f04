"""The five methods of Tan, Yin and Duan (2019) that fuse N vectors into one."""

from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxmt.models.layers import Linear
from jaxmt.plugins import Registry

Members = Float[Array, "*batch members dim"]
Query = Float[Array, "*batch query"]
Weights = Float[Array, "*batch members"]
Params = dict[str, Any]


class Fusion(nn.Module):
    """sum_i w_i x_i, where w is the softmax of a subclass's `scores`."""

    gate_dim: int = 250
    dtype: DTypeLike = jnp.float32

    ends_in_tanh: ClassVar[bool] = False

    def __call__(
        self, x: Members, query: Query
    ) -> tuple[Float[Array, "*batch dim"], Weights | None]:
        """The fused vector, and each member's weight if the method has such a thing."""
        weights = self.weights(x, query)
        return (weights[..., None] * x).sum(-2), weights

    def weights(self, x: Members, query: Query) -> Weights:
        return jnp.broadcast_to(nn.softmax(self.scores(x, query)), x.shape[:-1])

    def scores(self, x: Members, query: Query) -> Array:
        raise NotImplementedError

    @staticmethod
    def as_mean(params: Params) -> tuple[Params, float]:
        """Parameters that make the output a multiple of the members' mean, and that multiple."""
        last_layer = {key: value for key, value in params.items() if key == "score"}
        return params | jax.tree.map(jnp.zeros_like, last_layer), 1.0


class AverageFusion(Fusion):
    """The mean (equations 3 and 12)."""

    def scores(self, x: Members, query: Query) -> Array:
        return jnp.zeros(x.shape[-2])


class WeightFusion(Fusion):
    """A learned weight for each member, random at first (equations 4 and 13)."""

    @nn.compact
    def scores(self, x: Members, query: Query) -> Array:
        return self.param("score", nn.initializers.uniform(1.0), (x.shape[-2],))


class GateFusion(Fusion):
    """w = softmax(W_g tanh(W_q [x_1; ...; x_N] + b_q) + b_g) (equations 6-8 and 15-17)."""

    @nn.compact
    def scores(self, x: Members, query: Query) -> Array:
        *batch, n, dim = x.shape
        hidden = Linear(n * dim, self.gate_dim, self.dtype, name="hidden")(x.reshape(*batch, -1))
        return Linear(self.gate_dim, n, self.dtype, name="score")(jnp.tanh(hidden))


class AttentionFusion(Fusion):
    """w = softmax_i(s' W_a x_i), where s is the decoder's state (equations 9-11)."""

    @nn.compact
    def scores(self, x: Members, query: Query) -> Array:
        w_a = Linear(query.shape[-1], x.shape[-1], self.dtype, use_bias=False, name="score")
        return (w_a(query)[..., None, :] * x).sum(-1)


class ConcatFusion(Fusion):
    """tanh(W [x_1; ...; x_N] + b) (equations 5 and 14; the bias is ours)."""

    wide: bool = False  # W is square, and so can keep all that the members know

    ends_in_tanh: ClassVar[bool] = True

    @nn.compact
    def __call__(self, x: Members, query: Query) -> tuple[Float[Array, "*batch dim"], None]:
        *batch, n, dim = x.shape
        mix = Linear(n * dim, n * dim if self.wide else dim, self.dtype, name="mix")
        return jnp.tanh(mix(x.reshape(*batch, -1))), None

    @staticmethod
    def as_mean(params: Params) -> tuple[Params, float]:
        gain = 0.7  # keeps values in (-1, 1) where tanh is close to linear
        joined, dim = params["mix"]["kernel"].shape
        kernel = jnp.tile(jnp.eye(dim), (joined // dim, 1)) * gain * dim / joined
        return {"mix": {"kernel": kernel, "bias": jnp.zeros(dim)}}, gain


FUSIONS = Registry[type[Fusion]](
    "fusion",
    Fusion,
    {
        "average": AverageFusion,
        "weight": WeightFusion,
        "concat": ConcatFusion,
        "gate": GateFusion,
        "attention": AttentionFusion,
    },
)
