"""Trees of arrays on disk, by Orbax, with a digest that shows any damage."""

import hashlib
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from jaxtyping import PyTree


class DamagedError(Exception):
    """Stored data cannot be read, or is not what was written."""


def array_digest(tree: PyTree) -> str:
    digest = hashlib.sha256()
    for path, leaf in jax.tree.leaves_with_path(tree):
        digest.update(f"{jax.tree_util.keystr(path)}{leaf.shape}".encode())
        digest.update(np.ascontiguousarray(leaf).data)
    return digest.hexdigest()


def save_arrays(folder: Path, tree: PyTree) -> None:
    # Host arrays carry no sharding, so any machine can read them back.
    with ocp.PyTreeCheckpointer() as checkpointer:
        checkpointer.save(folder.resolve(), jax.device_get(tree))


def load_arrays(folder: Path, digest: str) -> PyTree:
    try:
        with ocp.PyTreeCheckpointer() as checkpointer:
            tree = checkpointer.restore(folder.resolve())
    except Exception as error:  # Orbax and TensorStore raise many kinds, plain Exception among them
        raise DamagedError(f"{folder.name} cannot be read") from error
    if array_digest(tree) != digest:
        raise DamagedError(f"{folder.name} holds other values than were saved")
    return tree
