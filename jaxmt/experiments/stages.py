"""Steps of a run, each done once in a folder named by a hash of all that decides its result."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.storage import json_digest
from jaxmt.text.files import write_lines

# A stage's version rises when a change to the code changes its result.
VERSIONS = {"vocabulary": 1, "encode": 1, "train": 1, "fuse": 1, "evaluate": 1}


class Stages:
    def __init__(self, workdir: Path) -> None:
        self.root = workdir / "stages"
        self.built: set[Path] = set()
        self.reused: set[Path] = set()
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot write {workdir}: {str(error.strerror).lower()}.") from error

    def folder(self, kind: str, key: dict[str, Any]) -> Path:
        return self.root / f"{kind}-{json_digest([VERSIONS[kind], key])[:16]}"

    def build(self, kind: str, key: dict[str, Any], make: Callable[[Path], None]) -> Path:
        """The stage's folder, after `make` has filled it. `make` may find an unfinished attempt."""
        folder = self.folder(kind, key)
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            notice(f"Waiting for another run to finish {folder}.")
            lock.acquire()
        try:
            if not (folder / "stage.json").exists():
                make(folder)
                record = json.dumps(key, default=asdict, ensure_ascii=False, indent=1)
                write_lines(folder / "stage.json", [record])
                self.built.add(folder)
            elif folder not in self.built:
                self.reused.add(folder)
        finally:
            lock.release()
        return folder
