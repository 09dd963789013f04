"""All that the devices hold between steps, and its form in a checkpoint."""

from typing import NamedTuple

import jax
import optax
from jaxtyping import PyTree

AUXILIARY = "auxiliary"


class TrainState(NamedTuple):
    """The weights, frozen ones included, and the optimiser's state.

    Checkpoints store that state as a list of leaves, so the layout of `params` must stay.
    """

    params: PyTree  # the model's tree, with each auxiliary term's variables under AUXILIARY
    optimizer: optax.OptState

    def beside_model(self) -> dict[str, PyTree]:
        """What a checkpoint needs besides the model: the optimiser, and auxiliary networks."""
        networks = {name: {"params": own["params"]} for name, own in self.params[AUXILIARY].items()}
        return {"optimizer": jax.tree.leaves(self.optimizer), **networks}

    def restored(self, model: PyTree, beside: dict[str, PyTree]) -> "TrainState":
        """This state with a checkpoint's values."""
        networks = {name: own | beside[name] for name, own in self.params[AUXILIARY].items()}
        optimizer = jax.tree.unflatten(jax.tree.structure(self.optimizer), beside["optimizer"])
        return TrainState(model | {AUXILIARY: networks}, optimizer)


def model_params(params: PyTree) -> PyTree:
    return {name: part for name, part in params.items() if name != AUXILIARY}
