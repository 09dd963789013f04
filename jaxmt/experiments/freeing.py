"""Deleting the stages that no run uses. Whatever is in doubt stays."""

import math
import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from rich.filesize import decimal

from jaxmt.errors import UserError
from jaxmt.experiments.claims import (
    GLYPHS,
    IN_PROGRESS,
    STAGES,
    TRAINING_LINKS,
    USED,
    claims_lock,
    is_held,
    read_claims,
    stage_holding,
    workdirs_of,
)
from jaxmt.experiments.seals import DISPENSABLE, LOCK, SEAL, predates_claims, sealed_files
from jaxmt.io.folders import file_digest

_LINKED_DEPTH = 2  # of a folder behind a link: enough for a sweep that was moved to another disk
_STAGE = re.compile(r"[a-z]+-[0-9a-f]{16}(-[0-9a-f]{8})?")
_FREEING = ".freeing-"  # begins the name of a stage that is being deleted
_PIPELINE = r"(pipeline\.json|subwords\.model|words\.txt)"
_MODEL = rf"model/(model\.json|shortlist\.npz|weights/.+|(source(-\d+)?|target)/{_PIPELINE})"
_DRAFT = r"\.(.+\.\d+\.tmp|.+\.draft/.+|discarded/.+)"
# What jaxmt writes in a stage. A seal alone cannot say, since users reach a training by its links.
_OWN_FILE = re.compile(
    rf"lock|(stage|training|output|dev|\d+)\.json|log\.jsonl|(glyphs|shortlist)\.npz|{_PIPELINE}"
    rf"|side-\d+/(tokens\.i32|offsets\.i64)|tensorboard/events\.out\.[^/]+|{_MODEL}"
    rf"|checkpoints/\d+(-old-\d+)?/({_MODEL}|trainer/.+|progress\.json)|(checkpoints/)?{_DRAFT}"
)
_LINKED = ("train-", "fuse-")  # the stages that a run links to
_LITTER = (".DS_Store", "Thumbs.db")  # that file browsers leave


@dataclass
class Freed:
    """What `jaxmt clean` did, or would do."""

    stages: dict[str, int] = field(default_factory=dict)  # the bytes that each gave back
    spared: dict[str, str] = field(default_factory=dict)  # why each unused stage stays
    unfinished: int = 0  # bytes that only interrupted runs hold

    def report(self, *, dry_run: bool = False) -> list[str]:
        verb = "Would free" if dry_run else "Freed"
        lines = [f"{decimal(size):>10}  {STAGES}/{name}" for name, size in self.stages.items()]
        lines += [f"Kept {STAGES}/{name}, since {why}." for name, why in self.spared.items()]
        if self.unfinished:
            lines.append(
                f"Kept {decimal(self.unfinished)} from which interrupted runs resume; "
                "--unfinished frees that too."
            )
        count = f"{len(self.stages):,} stage{'s' * (len(self.stages) != 1)}"
        return [*lines, f"{verb} {decimal(sum(self.stages.values()))} in {count}."]


def free_stages(workdir: str | Path, *, unfinished: bool = False, dry_run: bool = False) -> Freed:
    """Delete each stage that no run lists, claims or links to, and that is all jaxmt's own.

    With `unfinished`, runs that were interrupted do not count. Running ones always do.
    """
    if "://" in str(workdir):
        raise UserError("Cloud storage has no locks, so only a local work folder can be cleaned.")
    root = Path(workdir).expanduser() / STAGES
    if not root.is_dir():
        raise UserError(f"{workdir} is no work folder, since it has no {STAGES}/.")
    stages = {path.name: path for path in sorted(root.iterdir()) if _STAGE.fullmatch(path.name)}
    if not stages and not any(root.glob(f"{_FREEING}*")):
        return Freed()
    # Reading a large stage is slow, so runs may go on meanwhile, and their claims are read again.
    with claims_lock(root):
        used = _used(root, unfinished=unfinished)
    faults = {name: _foreign_part(stages[name]) for name in stages if name not in used}
    if earlier := _run_of_earlier_release(root, unfinished=unfinished):
        why = f"{earlier}, of an earlier release, may use it until you repeat or delete that run"
        faults |= {
            name: why for name in faults if not faults[name] and predates_claims(stages[name])
        }
    with claims_lock(root):
        used = _used(root, unfinished=unfinished)
        held = used - _used(root, unfinished=True)
        spared = {name: why for name, why in faults.items() if why and name not in used}
        free = [stages[name] for name, why in faults.items() if not why and name not in used]
        free = [stage for stage in free if stage.exists() and not _is_being_built(stage)]
        freed = Freed(_sizes(free), spared)
        freed.unfinished = sum(_sizes([stages[name] for name in held & stages.keys()]).values())
        if dry_run:
            return freed
        for claim in read_claims(root):
            if unfinished and not claim.is_running:
                claim.drop()
        _delete(root, free)
    return freed


def _delete(root: Path, stages: list[Path]) -> None:
    """Rename stages and then delete them, so that a kill leaves none half there under its name."""

    def empty_trash() -> None:
        for path in root.glob(f"{_FREEING}*"):
            if _STAGE.fullmatch(path.name.removeprefix(_FREEING)):
                shutil.rmtree(path)

    empty_trash()
    for stage in stages:
        stage.rename(root / f"{_FREEING}{stage.name}")
    empty_trash()


def _used(root: Path, *, unfinished: bool) -> set[str]:
    """The stages that runs claim, list or have begun, and those that any link leads into."""
    claims = [claim for claim in read_claims(root) if claim.is_running or not unfinished]
    names = {name for claim in claims for name in claim.stages}
    if not unfinished:  # an earlier release's interrupted run left no claim
        stages = (path for path in root.iterdir() if _STAGE.fullmatch(path.name))
        names |= {stage.name for stage in stages if not (stage / SEAL).exists()}
    for path in _around(root):
        if path.name == USED:
            names.update(path.read_text("utf-8", "replace").split())
        elif path.is_symlink() and (stage := stage_holding(path, root)):
            names |= set() if unfinished and _is_link_of_unfinished_run(path) else {stage.name}
    return names


def _run_of_earlier_release(root: Path, *, unfinished: bool) -> Path | None:
    """Find a run's folder that neither lists nor claims its stages."""
    claimed = {name for claim in read_claims(root) for name in claim.stages}

    def is_of_run(path: Path) -> bool:
        if path.name == "model":
            return path.with_name("results.json").exists()
        stage = stage_holding(path, root) if path.name in TRAINING_LINKS else None
        return bool(not unfinished and stage and stage.exists() and stage.name not in claimed)

    runs = (path.parent for path in _around(root) if is_of_run(path))
    return next((run for run in runs if not (run / USED).exists()), None)


def _around(root: Path) -> Iterator[Path]:
    """All that the work folders hold, apart from their stages."""
    for workdir in workdirs_of(root):
        yield from _walk(workdir, root.resolve())


def _walk(folder: Path, root: Path, depth: float = math.inf) -> Iterator[Path]:
    """Follow links a little way. A folder that cannot be read is an error."""
    if not depth or folder.name == "lost+found" or folder.resolve().is_relative_to(root):
        return
    with suppress(FileNotFoundError), os.scandir(folder) as entries:  # a run's draft may vanish
        for entry in entries:
            yield (path := Path(entry.path))
            if path.is_dir():
                limit = _LINKED_DEPTH if entry.is_symlink() else math.inf
                yield from _walk(path, root, min(depth - 1, limit))


def _is_link_of_unfinished_run(link: Path) -> bool:
    is_unpublished = (
        link.with_name(IN_PROGRESS).is_symlink() and not link.with_name("model").exists()
    )
    return link.name == IN_PROGRESS or (link.name in (*TRAINING_LINKS, GLYPHS) and is_unpublished)


def _foreign_part(stage: Path) -> str:
    """Say what in a stage may be the user's, if anything."""
    if stage.is_symlink() or not stage.is_dir():
        return "it is not a folder that jaxmt made"
    sealed = sealed_files(stage)
    for path in sorted(stage.rglob("*")):
        name = path.relative_to(stage).as_posix()
        if path.is_symlink():
            return f"{name} is a link that jaxmt did not make"
        if path.is_dir() or path.name in _LITTER:
            continue
        is_listed = sealed is not None and name in sealed
        is_own = _OWN_FILE.fullmatch(name) or (is_listed and not stage.name.startswith(_LINKED))
        may_be_unlisted = sealed is None or name.split("/")[0] in DISPENSABLE
        if not (is_own and (is_listed or may_be_unlisted)):
            return f"jaxmt did not write {name}"
        # Release 1.0 sealed a file by its size.
        if sealed and is_listed and sealed[name] not in (path.stat().st_size, file_digest(path)):
            return f"{name} has changed"
    return ""


def _is_being_built(stage: Path) -> bool:
    return (stage / LOCK).exists() and is_held(FileLock(stage / LOCK))


def _sizes(stages: Collection[Path]) -> dict[str, int]:
    """The bytes that deleting each gives back. A file with several names counts at its last."""
    sizes, names = dict.fromkeys((stage.name for stage in stages), 0), Counter[int]()
    for stage in stages:
        for found in (path.lstat() for path in stage.rglob("*") if path.is_file()):
            names[found.st_ino] += 1
            sizes[stage.name] += found.st_size * (names[found.st_ino] == found.st_nlink)
    return sizes
