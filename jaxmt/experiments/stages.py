"""Steps of a run, each done once in a folder named by a hash of all that decides its result."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.experiments.mirror import Mirror
from jaxmt.io.folders import check_folder, file_digest, json_digest, writing
from jaxmt.io.writing import write_lines
from jaxmt.runtime.hosts import gathered, on_first, this_host

# A stage's version rises when a change to the code changes its result; tests/golden checks that.
VERSIONS = {
    "vocabulary": 2,
    "encode": 2,
    "translate": 1,
    "train": 3,
    "fuse": 3,
    "shortlist": 1,
    "export": 1,
    "evaluate": 2,
    "names": 3,
}

_SEAL = "stage.json"  # written last, with the key and a hash of each file
_DISPENSABLE = ("lock", "tensorboard", _SEAL)


class Stages:
    """The cache of a work folder: builds a stage, or reuses the one that is there."""

    def __init__(self, workdir: str | Path) -> None:
        self.mirror = Mirror(workdir)
        self.root = self.mirror.local / "stages"
        self.inputs: list[Path] = []  # the user's files that the stages read
        self.built: set[Path] = set()
        self.reused: set[Path] = set()
        check_folder(self.root)
        with writing(workdir):
            self.root.mkdir(parents=True, exist_ok=True)

    def folder(self, kind: str, key: dict[str, Any], variant: dict[str, Any] | None = None) -> Path:
        """Name a stage. Those that differ only in their `variant` are relatives."""
        suffix = f"-{json_digest(variant)[:8]}" if variant else ""
        return self.root / f"{kind}-{json_digest([VERSIONS[kind], key])[:16]}{suffix}"

    def relatives(self, folder: Path) -> list[Path]:
        """Fetch the other variants of a stage."""
        pattern = f"{folder.name.rpartition('-')[0]}-*"
        others = [each for each in self.mirror.find(self.root, pattern) if each != folder]
        for other in others:
            self.mirror.pull(other)
        return others

    def share(self, folder: Path) -> None:
        """Let every host see what the first has written in an unfinished stage."""
        on_first(lambda: self.mirror.push(folder))
        self._fetch(folder)

    def build(
        self,
        kind: str,
        key: dict[str, Any],
        make: Callable[[Path], None],
        *,
        collective: bool = False,
        variant: dict[str, Any] | None = None,
        optional: tuple[str, ...] = (),
    ) -> Path:
        """Give the stage's folder, filled by `make`, which may find an unfinished attempt there.

        The first host makes a stage. All hosts call a collective `make`, and the first writes.
        A finished stage stays finished if files whose paths begin as in `optional` are deleted.
        """
        folder = self.folder(kind, key, variant)
        if len(set(gathered(folder.name))) > 1:
            raise UserError("The hosts differ in their settings or their data.")
        guarded = writing(folder)
        with ExitStack() as held:
            if on_first(lambda: guarded(self._claim)(folder, held, optional)):
                if collective:
                    self._fetch(folder)
                    guarded(make)(folder)
                else:
                    on_first(lambda: guarded(make)(folder))
                on_first(lambda: self._seal(folder, key | (variant or {})))
                self.built.add(folder)
            elif folder not in self.built:
                self.reused.add(folder)
            self._fetch(folder)
        return folder

    def _claim(self, folder: Path, held: ExitStack, optional: tuple[str, ...]) -> bool:
        """Lock the stage, and say whether it needs making."""
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / "lock")
        try:
            held.enter_context(lock.acquire(timeout=0))
        except Timeout:
            notice(f"Waiting for another run to finish {folder}.")
            held.enter_context(lock)
        self.mirror.pull(folder)
        if not (folder / _SEAL).exists():
            return True
        with suppress(ValueError, KeyError):
            sealed, found = json.loads((folder / _SEAL).read_bytes())["files"], _digests(folder)
            deleted = {name for name in sealed.keys() - found if name.startswith(optional)}
            if all(found.get(name) == sealed[name] for name in sealed.keys() - deleted):
                return False
        notice(f"Files in {folder} are missing or damaged, so it is made again.")
        (folder / _SEAL).unlink()
        return True

    def _seal(self, folder: Path, key: dict[str, Any]) -> None:
        record = {"key": key, "files": _digests(folder)}
        text = json.dumps(record, default=asdict, ensure_ascii=False, indent=1)
        write_lines(folder / _SEAL, [text])
        self.mirror.push(folder)

    def _fetch(self, folder: Path) -> None:
        if this_host().number:
            self.mirror.pull(folder)
        if not all(gathered(folder.is_dir() or self.mirror.shown(folder) != str(folder))):
            raise UserError(f"Not every host sees {folder}; --workdir must be shared, or a URL.")


def _digests(folder: Path) -> dict[str, str]:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): file_digest(folder / path)
        for path in files
        if path.parts[0] not in _DISPENSABLE
    }
