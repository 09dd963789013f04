"""All that the devices hold between steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import PyTree

from jaxmt.config.settings import TrainConfig
from jaxmt.models.auxiliary import Auxiliary

_AUXILIARY = "auxiliary"


class Optimizer(NamedTuple):
    """The direction of an update, which the step scales by the learning rate."""

    name: str
    momentum: float
    clip_norm: float
    weight_decay: float

    @classmethod
    def of(cls, config: TrainConfig) -> "Optimizer":
        return cls(config.optimizer, config.momentum, config.clip_norm, config.weight_decay)

    def transformation(self) -> optax.GradientTransformation:
        direction = {
            "adam": optax.scale_by_adam(b2=0.98),
            "nag": optax.trace(self.momentum, nesterov=True),
            "adadelta": optax.scale_by_adadelta(rho=0.95, eps=1e-6),
        }[self.name]
        decay = [optax.add_decayed_weights(self.weight_decay)] if self.weight_decay else []
        return optax.chain(optax.clip_by_global_norm(self.clip_norm), direction, *decay)


class TrainState(NamedTuple):
    """Arrays by their paths, such as "members_0/encoder/embedding/table"."""

    params: PyTree  # the trainable ones
    frozen: PyTree
    optimizer: optax.OptState

    @classmethod
    def of(
        cls,
        model: PyTree,
        auxiliaries: Sequence[Auxiliary],
        optimizer: Optimizer,
        is_frozen: Callable[[str], bool],
    ) -> "TrainState":
        flat = flatten_dict(
            model | {_AUXILIARY: {a.name: a.variables for a in auxiliaries}}, sep="/"
        )
        flat |= {
            f"{_AUXILIARY}/{a.name}/constants/weight": np.float32(a.weight) for a in auxiliaries
        }
        fixed = [path for path in flat if is_frozen(path) or "/constants/" in path]
        frozen = {path: flat.pop(path) for path in fixed}
        moments = jax.eval_shape(optimizer.transformation().init, flat)
        # Every optimiser here starts from zeros, and making them on the host compiles nothing.
        return cls(flat, frozen, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), moments))

    @property
    def model(self) -> PyTree:
        return {name: part for name, part in self._nested().items() if name != _AUXILIARY}

    def auxiliary(self, name: str) -> PyTree:
        return self._nested()[_AUXILIARY][name]

    def beside_model(self) -> dict[str, PyTree]:
        """What a checkpoint needs besides the model: the optimiser, and auxiliary networks."""
        networks = unflatten_dict(self.params, sep="/").get(_AUXILIARY, {})
        return {"optimizer": jax.tree.leaves(self.optimizer), **networks}

    def restored(self, model: PyTree, beside: dict[str, PyTree]) -> "TrainState":
        networks = {name: part for name, part in beside.items() if name != "optimizer"}
        saved = flatten_dict(model | {_AUXILIARY: networks}, sep="/")
        moments = jax.tree.unflatten(jax.tree.structure(self.optimizer), beside["optimizer"])
        return TrainState({path: saved[path] for path in self.params}, self._fixed(saved), moments)

    def _fixed(self, saved: PyTree) -> PyTree:
        return {path: saved.get(path, array) for path, array in self.frozen.items()}

    def _nested(self) -> PyTree:
        return unflatten_dict(self.params | self.frozen, sep="/")
