"""`stage.json`, which a finished stage gets last: its key, and a hash of each of its files."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jaxmt.io.folders import file_digest
from jaxmt.io.writing import write_lines

SEAL, LOCK = "stage.json", "lock"
DISPENSABLE = (LOCK, "tensorboard", SEAL)  # what the seal does not list


def seal(stage: Path, key: dict[str, Any]) -> None:
    record = {"key": key, "claimed": True, "files": _digests(stage)}
    write_lines(stage / SEAL, [json.dumps(record, default=asdict, ensure_ascii=False, indent=1)])


def sealed_files(stage: Path) -> dict[str, str] | None:
    """The hash of each file by its relative path, or None if the stage has no readable seal."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return dict(json.loads((stage / SEAL).read_bytes())["files"])
    return None


def predates_claims(stage: Path) -> bool:
    """Whether a release sealed it whose runs did not say which stages they use."""
    return sealed_files(stage) is not None and "claimed" not in json.loads(
        (stage / SEAL).read_bytes()
    )


def is_whole(stage: Path, optional: tuple[str, ...] = ()) -> bool:
    """Whether a stage is as it was sealed. Files whose paths begin as in `optional` may be gone."""
    if (sealed := sealed_files(stage)) is None:
        return False
    found = _digests(stage)
    deleted = {name for name in sealed.keys() - found if name.startswith(optional)}
    return all(found.get(name) == sealed[name] for name in sealed.keys() - deleted)


def _digests(stage: Path) -> dict[str, str]:
    files = (path.relative_to(stage) for path in stage.rglob("*") if path.is_file())
    return {
        path.as_posix(): file_digest(stage / path)
        for path in files
        if path.parts[0] not in DISPENSABLE
    }
