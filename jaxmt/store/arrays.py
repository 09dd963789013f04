"""Trees of arrays on disk, by Orbax, with a digest that shows any damage."""

import errno
import hashlib
import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from jaxtyping import PyTree

from jaxmt.store.manifest import ARRAY_CHECKSUMS, DamagedError

_METADATA_BYTES = 1 << 20


def array_digest(tree: PyTree) -> str:
    digest = hashlib.sha256()
    for path, leaf in jax.tree.leaves_with_path(tree):
        digest.update(f"{jax.tree_util.keystr(path)}{leaf.shape}".encode())
        digest.update(np.ascontiguousarray(leaf).data)
    return digest.hexdigest()


def save_arrays(folder: Path, tree: PyTree) -> None:
    # Orbax would find a full disk too, but its other writes would then fail aloud.
    needed = sum(leaf.nbytes for leaf in jax.tree.leaves(tree)) + _METADATA_BYTES
    if shutil.disk_usage(folder.parent).free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    # Host arrays carry no sharding, so any machine can read them back.
    try:
        with _checkpointer() as checkpointer, _plainly_named(folder) as place:
            checkpointer.save(place, jax.device_get(tree))
    except ValueError as error:  # how TensorStore reports a full disk
        if not (found := re.search(r"os_error_code='(\d+)'", str(error))):
            raise
        raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
    (folder / "commit_success.txt").write_text("")  # where Orbax notes the folder's own path
    files = (path for path in folder.rglob("*") if path.is_file())
    checksums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    (folder / ARRAY_CHECKSUMS).write_text(json.dumps(checksums))


def load_arrays(folder: Path, digest: str) -> PyTree:
    try:
        # Orbax would find damage too, but its other reads would then fail aloud.
        for name, checksum in json.loads((folder / ARRAY_CHECKSUMS).read_bytes()).items():
            if _checksum(folder / name) != checksum:
                raise DamagedError(name)
        with _checkpointer() as checkpointer, _plainly_named(folder) as place:
            tree = checkpointer.restore(place)
    except Exception as error:  # Orbax and TensorStore raise many kinds, plain Exception among them
        raise DamagedError(f"{folder.name} cannot be read") from error
    if array_digest(tree) != digest:
        raise DamagedError(f"{folder.name} holds other values than were saved")
    return tree


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


@contextmanager
def _plainly_named(folder: Path) -> Iterator[Path]:
    """Give a path to the folder that TensorStore, which takes every name for UTF-8, can follow."""
    folder = folder.resolve()
    if os.fsencode(folder) == str(folder).encode(errors="replace"):
        yield folder
        return
    with tempfile.TemporaryDirectory() as temporary:
        (link := Path(temporary, "link")).symlink_to(folder.parent)
        yield link / folder.name


def _checkpointer() -> ocp.Checkpointer:
    """Make a checkpointer that waits for no other host, since each holds the arrays whole."""
    own = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)
