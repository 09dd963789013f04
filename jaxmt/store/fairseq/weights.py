"""A checkpoint's arrays, taken one at a time, so that any left over show an unknown variant."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxmt.models.layers import padded_size

Options = Mapping[str, Any]  # of the model, as fairseq's command line names them


class Weights(dict[str, np.ndarray]):
    def padded(self, name: str) -> np.ndarray:
        """A table with a row for each token, grown to whole blocks."""
        table = self.pop(name)
        spare = np.zeros((padded_size(len(table)) - len(table), *table.shape[1:]), np.float32)
        return np.concatenate([table, spare])

    def linear(self, name: str) -> dict[str, np.ndarray]:
        """PyTorch's matrices are (out, in), and ours (in, out)."""
        return {"kernel": self.pop(f"{name}.weight").T, "bias": self.pop(f"{name}.bias")}
