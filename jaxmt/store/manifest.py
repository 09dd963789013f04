"""`model.json`, the manifest of every kind of model folder: its settings and its files' hashes.

Hashes are taken of the stored bytes, never of what today's classes make of them. So a new setting
leaves old folders whole, provided that its default does what was done before it existed.
Nothing here imports JAX, which a transliterator may not need.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError
from jaxmt.io.folders import MANIFESTS, file_digest, json_digest, new_folder

FORMAT_VERSION = 2
MANIFEST, _FORMAT_1_NAMES = MANIFESTS
EXPORT = "CTranslate2 export"  # a kind of model
# Orbax never writes the same bytes twice, so a folder of its arrays lists its own checksums.
ARRAY_CHECKSUMS = "files.json"


class DamagedError(Exception):
    """Stored data cannot be read, or is not what was written."""


@contextmanager
def new_model_folder(folder: Path, settings: dict[str, Any], kind: str) -> Iterator[Path]:
    """Give a draft to fill, which gets its manifest and becomes `folder` if all goes well."""
    with new_folder(folder) as draft:
        yield draft
        arrays = {path.parent for path in draft.rglob(ARRAY_CHECKSUMS)}
        hashes = {
            path.relative_to(draft).as_posix(): file_digest(path)
            for path in sorted(draft.rglob("*"))
            if path.is_file() and arrays.isdisjoint(path.parents)
        }
        manifest = {"format": FORMAT_VERSION, "kind": kind, **settings, "files": hashes}
        manifest = json.loads(json.dumps(manifest))  # as a reader will see it
        text = json.dumps(
            manifest | {"sha256": json_digest(manifest)}, ensure_ascii=False, indent=1
        )
        (draft / MANIFEST).write_bytes(text.encode())


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    """Read the manifest of a model of this kind, in today's format, and verify its files."""
    if not _manifest_path(folder).is_file():
        fault = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise UserError(f"{folder} is no model, since it {fault}.")
    with reading(folder, _manifest_path(folder).name):
        manifest = json.loads(_manifest_path(folder).read_bytes())
        if manifest["format"] > FORMAT_VERSION:
            raise UserError(f"{folder} has format {manifest['format']}; upgrade jaxmt to read it.")
        if (found := model_kind(folder)) != kind:
            raise UserError(f"{folder} holds a {found}, not a {kind}.")
        if manifest["format"] == 1 and kind == "translator":
            return _format_1_translator(folder, manifest)
        if manifest.pop("sha256") != json_digest(manifest):
            raise DamagedError(f"{_manifest_path(folder).name} is not as it was saved")
        for name, expected in manifest["files"].items():
            if not (folder / name).is_file() or file_digest(folder / name) != expected:
                raise DamagedError(f"{name} is not as it was saved")
        return manifest | manifest.get("settings", {})  # where format 1 kept them


def model_kind(folder: Path) -> str | None:
    """Say what a folder holds, such as "translator" or "transliterator", without verifying it."""
    path = _manifest_path(folder)
    if path.name == _FORMAT_1_NAMES:
        return "transliterator"
    with suppress(OSError, ValueError, AttributeError):
        return json.loads(path.read_bytes()).get("kind", "translator")
    return None


def is_export(spec: str | PathLike[str]) -> bool:
    return model_kind(Path(spec).expanduser()) == EXPORT


def model_digest(folder: Path) -> str:
    """A hash that is equal for folders that hold the same model."""
    manifest = json.loads(_manifest_path(folder).read_bytes())
    return manifest.get("digest", manifest["sha256"])


@contextmanager
def reading(folder: Path, part: str) -> Iterator[None]:
    """Turn any failure to read a part of a model into a sentence that names it."""
    try:
        yield
    except UserError:
        raise
    except (DamagedError, OSError, ValueError, KeyError, TypeError) as error:
        fault = error if isinstance(error, DamagedError) else f"{part} cannot be read"
        raise UserError(f"The model {folder} is damaged: {fault}.") from error


def _format_1_translator(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """Verify and migrate a manifest that has one hash for each part, not for each file."""
    hashes = dict(manifest.pop("sha256"))
    weights = hashes.pop("weights")
    if json_digest(manifest["architecture"]) != hashes.pop("architecture"):
        raise DamagedError(f"the architecture in {MANIFEST} is not as it was saved")
    for name, expected in hashes.items():
        with reading(folder, name):
            # Read as text, since Windows stored other line endings than were hashed.
            settings = (folder / name / "pipeline.json").read_text("utf-8").encode()
        others = (folder / name / file for file in ("subwords.model", "words.txt"))
        content = settings + b"".join(path.read_bytes() for path in others if path.exists())
        if hashlib.sha256(content).hexdigest() != expected:
            raise DamagedError(f"{name} is not as it was saved")
    return {"right_to_left": False} | manifest | {"pipelines": [*hashes], "weights": weights}


def _manifest_path(folder: Path) -> Path:
    return folder / (_FORMAT_1_NAMES if (folder / _FORMAT_1_NAMES).exists() else MANIFEST)
