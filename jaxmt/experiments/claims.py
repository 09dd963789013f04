"""Which stages each run uses, so that `jaxmt clean` can tell which are free.

A run claims a stage before it looks at it. The claim lies in `stages/.claims/`, and outlives an
interruption. A run that finishes lists its stages in its own folder instead, so they are kept for
as long as that folder is, whatever it is renamed to.
"""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from jaxmt.io.writing import write_lines

STAGES = "stages"
USED = ".stages.txt"  # in a finished run's folder
# A run's links: to the stage that it is training, and into the one that gave its model.
IN_PROGRESS, GLYPHS = "in-progress", "glyphs.npz"
TRAINING_LINKS = ("checkpoints", "log.jsonl", "tensorboard")

_CLAIMS, _WORKDIRS = ".claims", "workdirs"


class Claim:
    """One process's claim on the stages in `root`. Attempts at one command share their `run`."""

    def __init__(self, root: Path, run: str) -> None:
        self._root, self._run, self._names = root, run, set[str]()
        self._path = root / _CLAIMS / f"{run}-{uuid.uuid4().hex}.txt"
        self._alive = _lock_of(self._path)

    def add(self, stages: Iterable[Path]) -> None:
        with claims_lock(self._root):
            if not self._alive.is_locked:
                self._alive.acquire()
                self._register_workdir()
            self._names |= {stage.name for stage in stages}
            write_lines(self._path, sorted(self._names))

    def settle(self, folder: Path, stages: Iterable[Path]) -> None:
        """List a finished run's stages in its folder, and drop its own and its earlier claims."""
        with claims_lock(self._root):
            write_lines(folder / USED, sorted({stage.name for stage in stages}))
            self._alive.release()
            for claim in read_claims(self._root):
                if claim.path.name.startswith(f"{self._run}-") and not claim.is_running:
                    claim.drop()

    def _register_workdir(self) -> None:
        """Note this work folder, since several may share their stages through a link."""
        place = os.path.relpath(self._root.parent.resolve(), self._root.resolve())
        if place not in (known := _registered(self._root)):
            write_lines(self._root / _CLAIMS / _WORKDIRS, [*known, place])


class StoredClaim(NamedTuple):
    """The claim of a run that has not finished."""

    path: Path
    stages: list[str]
    is_running: bool

    def drop(self) -> None:
        self.path.unlink()
        self.path.with_suffix(".lock").unlink(missing_ok=True)


def claims_lock(root: Path) -> FileLock:
    """Held while a claim changes, and while `jaxmt clean` decides on a stage and takes it away."""
    return FileLock(root / _CLAIMS / "lock")


def read_claims(root: Path) -> Iterator[StoredClaim]:
    for path in sorted((root / _CLAIMS).glob("[!.]*.txt")):
        yield StoredClaim(path, path.read_text("utf-8").split(), is_held(_lock_of(path)))


def workdirs_of(root: Path) -> set[Path]:
    """The work folders whose runs may use these stages."""
    places = (root.resolve() / place for place in _registered(root))
    return {root.parent.resolve(), *(place.resolve() for place in places if place.is_dir())}


def stage_holding(path: Path, root: Path) -> Path | None:
    """The stage that a path leads into, through any links."""
    target, real_root = Path(os.path.realpath(path)), root.resolve()
    return root / target.relative_to(real_root).parts[0] if real_root in target.parents else None


def is_held(lock: FileLock) -> bool:
    with suppress(Timeout), lock.acquire(timeout=0):
        return False
    return True


def _lock_of(claim: Path) -> FileLock:
    return FileLock(claim.with_suffix(".lock"), thread_local=False)


def _registered(root: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return os.fsdecode((root / _CLAIMS / _WORKDIRS).read_bytes()).splitlines()
    return []
