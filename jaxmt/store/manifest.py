"""A transliterator's folder: JSON and plain arrays, listed with their hashes in a manifest."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError
from jaxmt.io.files import write_lines
from jaxmt.io.folders import json_digest, new_folder

FORMAT_VERSION = 1
MANIFEST = "transliterator.json"


@contextmanager
def new_model_folder(folder: Path, settings: dict[str, Any]) -> Iterator[Path]:
    """A draft to fill, which gets its manifest and becomes `folder` only if all goes well."""
    with new_folder(folder) as draft:
        yield draft
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        hashes = {path.relative_to(draft).as_posix(): _sha256(path) for path in files}
        manifest = {"format": FORMAT_VERSION, "settings": settings, "files": hashes}
        record = manifest | {"sha256": json_digest(manifest)}
        write_lines(draft / MANIFEST, [json.dumps(record, ensure_ascii=False, indent=1)])


def checked_settings(folder: Path) -> dict[str, Any]:
    """The settings that were written, once every file is found whole."""
    if not (folder / MANIFEST).is_file():
        fault = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise UserError(f"{folder} is no transliterator, since it {fault}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT_VERSION
        whole = manifest.pop("sha256") == json_digest(manifest)
    except (OSError, ValueError, KeyError, TypeError):
        newer = whole = False
    if newer:
        raise UserError(f"{folder} has format {manifest['format']}; upgrade jaxmt to read it.")
    if not whole:
        raise UserError(f"The model {folder} is damaged: {MANIFEST} is not as it was saved.")
    for name, expected in manifest["files"].items():
        if not (folder / name).is_file() or _sha256(folder / name) != expected:
            raise UserError(f"The model {folder} is damaged: {name} is not as it was saved.")
    return manifest["settings"]


def same_models(old: Path, new: Path) -> bool:
    """Whether `old` is whole, and holds what `new` does."""
    try:
        checked_settings(old)
    except UserError:
        return False
    return _contents(old) == _contents(new)


def _contents(folder: Path) -> Any:
    """Orbax never writes the same bytes twice, and a network's `model.json` hashes its weights."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    files = manifest["files"].items()
    return manifest["settings"], [each for each in files if "/weights/" not in each[0]]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
