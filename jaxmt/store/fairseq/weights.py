"""A checkpoint's arrays, taken one at a time, so that any left over show an unknown variant."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxmt.fusion.build import initial_params
from jaxmt.models.layers import padded_rows
from jaxmt.store.model import Model

Options = Mapping[str, Any]  # of the model, as fairseq's command line names them


class Weights(dict[str, np.ndarray]):
    def padded(self, name: str) -> np.ndarray:
        return padded_rows(self.pop(name))

    def linear(self, name: str) -> dict[str, np.ndarray]:
        """PyTorch's matrices are (out, in), and ours (in, out)."""
        return {"kernel": self.pop(f"{name}.weight").T, "bias": self.pop(f"{name}.bias")}

    def norm(self, name: str) -> dict[str, np.ndarray]:
        return {"scale": self.pop(f"{name}.weight"), "bias": self.pop(f"{name}.bias")}


def check_weights(model: Model, unused: Weights) -> None:
    """Raise a ValueError unless the model took every weight, and has the shapes that it should."""
    if unknown := [name for name in unused if "weight" in name]:
        raise ValueError(f"it has {unknown[0]}")
    expected = jax.eval_shape(lambda: initial_params(model.network(), 1, 0))
    if jax.tree.map(np.shape, expected) != jax.tree.map(np.shape, model.params):
        raise ValueError("its parts differ in width")
