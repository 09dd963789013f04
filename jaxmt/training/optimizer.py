"""The optimiser: one optax transformation, with masks that follow the weights' roles."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import optax
from jax.typing import ArrayLike
from jaxtyping import PyTree

from jaxmt.config.settings import Precision, TrainConfig
from jaxmt.models.roles import Role, hidden_matrices
from jaxmt.runtime.devices import training_dtype
from jaxmt.training.muon import scale_by_muon


class OptimizerConfig(NamedTuple):
    """The settings that are compiled into the step."""

    optimizer: str
    momentum: float
    clip_norm: float
    weight_decay: float
    precision: Precision

    @classmethod
    def of(cls, config: TrainConfig) -> "OptimizerConfig":
        return cls(*(getattr(config, name) for name in cls._fields))


_ADAM = optax.scale_by_adam(b2=0.98)

# From a config and the roles to the direction of an update, before the learning rate.
OPTIMIZERS: dict[str, Callable[[OptimizerConfig, PyTree], optax.GradientTransformation]] = {
    "adam": lambda config, roles: _ADAM,
    "muon": lambda config, roles: optax.partition(
        {True: scale_by_muon(training_dtype(config.precision)), False: _ADAM},
        hidden_matrices(roles),
    ),
    "nag": lambda config, roles: optax.trace(config.momentum, nesterov=True),
    "adadelta": lambda config, roles: optax.scale_by_adadelta(rho=0.95, eps=1e-6),
}


def make_optimizer(
    config: OptimizerConfig, roles: PyTree, rate: ArrayLike = 1, embedding_rate: ArrayLike = 1
) -> optax.GradientTransformation:
    """Clip, take the optimiser's direction, decay, and scale by each role's learning rate.

    Frozen weights take no part and have no state. As in fairseq, all others decay. The rates may
    be traced, and the state does not depend on them.
    """
    direction = optax.chain(
        optax.clip_by_global_norm(config.clip_norm),
        OPTIMIZERS[config.optimizer](config, roles),
        optax.add_decayed_weights(config.weight_decay) if config.weight_decay else optax.identity(),
    )
    rates = dict.fromkeys(Role, optax.scale_by_learning_rate(rate)) | {
        Role.EMBEDDING: optax.scale_by_learning_rate(embedding_rate),
        Role.FROZEN: optax.set_to_zero(),
    }
    trainable = jax.tree.map(lambda role: role != Role.FROZEN, roles)
    return optax.chain(optax.masked(direction, trainable), optax.partition(rates, roles))
