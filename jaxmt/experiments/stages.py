"""Steps of a run, each done once in a folder named by a hash of all that decides its result."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jaxmt.console import notice, still_working
from jaxmt.errors import UserError
from jaxmt.experiments.claims import STAGES, Claim
from jaxmt.experiments.mirror import Mirror
from jaxmt.experiments.seals import LOCK, SEAL, is_whole, seal
from jaxmt.io.folders import check_folder, json_digest, writing
from jaxmt.reports.dry_run import PlannedStage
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


class Stages:
    """The cache of a work folder: builds a stage, or reuses the one that is there."""

    def __init__(self, workdir: str | Path, command: object = None) -> None:
        """`command` is equal for the attempts at one run, such as its name and settings."""
        self.mirror = Mirror(workdir)
        self.root = self.mirror.local / STAGES
        self.inputs: list[Path] = []  # the user's files that the stages read
        self.built: set[Path] = set()
        self.reused: set[Path] = set()
        self._needed: set[Path] = set()
        self._claim = Claim(self.root, json_digest(command)[:16])
        check_folder(self.root)
        self._make_root()

    def folder(self, kind: str, key: dict[str, Any], variant: dict[str, Any] | None = None) -> Path:
        """Name a stage. Those that differ only in their `variant` are relatives."""
        suffix = f"-{json_digest(variant)[:8]}" if variant else ""
        return self.root / f"{kind}-{json_digest([VERSIONS[kind], key])[:16]}{suffix}"

    def relatives(self, folder: Path) -> list[Path]:
        """Fetch the other variants of a stage."""
        pattern = f"{folder.name.rpartition('-')[0]}-*"
        others = [each for each in self.mirror.find(self.root, pattern) if each != folder]
        self._claim.add(others)
        for other in others:
            self.mirror.pull(other)
        return others

    def depend_on(self, *folders: Path) -> None:
        """Keep stages from `jaxmt clean`, now and for as long as the run's folder stands."""
        self._claim.add(folders)
        self._needed.update(folders)

    def settle(self, run: Path) -> None:
        """Record in a finished run's folder the stages that it depends on."""
        self._claim.settle(run, self._needed)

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
        label: str = "",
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
            if on_first(lambda: guarded(self._lock)(folder, held, optional)):
                held.enter_context(still_working(f"{label or kind}, stage {folder.name}"))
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

    def _lock(self, folder: Path, held: ExitStack, optional: tuple[str, ...]) -> bool:
        """Lock the stage, and say whether it needs making."""
        self.depend_on(folder)
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / LOCK)
        try:
            held.enter_context(lock.acquire(timeout=0))
        except Timeout:
            notice(f"Waiting for another run to finish {folder}.")
            held.enter_context(lock)
        self.mirror.pull(folder)
        if is_whole(folder, optional):
            return False
        if (folder / SEAL).exists():
            notice(f"Files in {folder} are missing or damaged, so it is made again.")
            (folder / SEAL).unlink()
        return True

    def _seal(self, folder: Path, key: dict[str, Any]) -> None:
        seal(folder, key)
        self.mirror.push(folder)

    def _make_root(self) -> None:
        with writing(self.root.parent):
            self.root.mkdir(parents=True, exist_ok=True)

    def _fetch(self, folder: Path) -> None:
        if this_host().number:
            self.mirror.pull(folder)
        if not all(gathered(folder.is_dir() or self.mirror.shown(folder) != str(folder))):
            raise UserError(f"Not every host sees {folder}; --workdir must be shared, or a URL.")


class Unbuilt(Exception):
    """A dry run has come to a stage that is yet to be built."""

    def __init__(self, stage: str) -> None:
        self.stage, self.kind = stage, stage.partition("-")[0]


class DryStages(Stages):
    """Notes each stage that is asked for, gives only the finished ones, and changes nothing."""

    def __init__(self, workdir: str | Path) -> None:
        self._notes: dict[Path, PlannedStage] = {}
        super().__init__(workdir)

    def build(
        self,
        kind: str,
        key: dict[str, Any],
        make: Callable[[Path], None],
        *,
        label: str = "",
        collective: bool = False,
        variant: dict[str, Any] | None = None,
        optional: tuple[str, ...] = (),
    ) -> Path:
        self.mirror.pull(folder := self.folder(kind, key, variant))
        if not is_whole(folder, optional):
            self.note(kind, label, folder, "resume" if folder.exists() else "build")
            raise Unbuilt(folder.name)
        self.note(kind, label, folder, "reuse")
        return folder

    def note(self, kind: str, label: str, folder: Path, action: str = "build") -> None:
        action = "reuse" if folder in self.built else action
        self._notes.setdefault(folder, PlannedStage(action, kind, label))

    def take_notes(self) -> list[PlannedStage]:
        """Give one run's stages, kind by kind. To a later run they count as built."""
        notes, self._notes = self._notes, {}
        self.built |= notes.keys()
        return sorted(notes.values(), key=lambda stage: [*VERSIONS].index(stage.kind))

    def depend_on(self, *folders: Path) -> None:
        pass

    def _make_root(self) -> None:
        pass
