"""Reading a model's settings and weights. Nothing in a file is executed."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from jaxmt.console import progress_task
from jaxmt.errors import UserError
from jaxmt.store.fairseq.weights import Weights
from jaxmt.store.torch_archive import read_torch_archive

Settings = dict[str, Any]

_WEIGHTS = "model.safetensors", "pytorch_model.bin"


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def read_settings(path: Path) -> Settings:
    """A JSON object, which is empty if there is no such file."""
    try:
        return dict(json.loads(read_bytes(path))) if path.exists() else {}
    except (json.JSONDecodeError, UnicodeError, TypeError) as error:
        raise UserError(f"{path} is damaged, since it is not a JSON object.") from error


def read_weights(folder: Path, name: str) -> Weights:
    """All the tensors in float32, from one file or from shards, without the prefix `model.`."""
    paths, weights = _weight_files(folder, name), Weights()
    with progress_task(f"Converting {name}", len(paths)) as update:
        for done, path in enumerate(paths):
            tensors = _read_tensors(path)
            for count, key in enumerate(list(tensors), 1):
                weights[key.removeprefix("model.")] = np.asarray(tensors[key], np.float32)
                update(completed=done + count / len(tensors))
    return weights


def _weight_files(folder: Path, name: str) -> list[Path]:
    for file in _WEIGHTS:
        if (folder / file).is_file():
            return [folder / file]
        if shards := read_settings(folder / f"{file}.index.json").get("weight_map"):
            return [folder / Path(shard).name for shard in sorted(set(shards.values()))]
    raise UserError(f"{name} has no weights: neither {' nor '.join(_WEIGHTS)}.")


def _read_tensors(path: Path) -> dict[str, np.ndarray]:
    try:
        tensors = load_file(path) if path.suffix == ".safetensors" else read_torch_archive(path)
    except (SafetensorError, OSError) as error:
        raise UserError(f"{path} is missing, damaged or not fully downloaded.") from error
    if not isinstance(tensors, dict) or not all(
        isinstance(x, np.ndarray) for x in tensors.values()
    ):
        raise UserError(f"{path} holds something other than a model's weights.")
    return tensors
