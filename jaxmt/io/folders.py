"""Folders that are whole or absent, and the digests that name them."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from itertools import count
from pathlib import Path
from typing import Any

from jaxmt.console import notice
from jaxmt.errors import UserError, cause_of

MANIFESTS = "model.json", "transliterator.json"  # the second is format 1's


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Give a draft to fill, which becomes `folder` only if all goes well."""
    check_folder(folder, new=True)
    draft = folder.with_name(f".{folder.name}.draft")
    try:
        with writing(folder):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            yield draft
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def writing(place: object) -> Iterator[None]:
    """Turn a full disk, or a lack of permission, into a sentence."""
    try:
        yield
    except BrokenPipeError:
        raise  # as under `| head`, which is no fault
    except OSError as error:
        raise UserError(f"Cannot write {place}: {cause_of(error)}.") from error


def check_folder(folder: Path, *, new: bool = False) -> None:
    """Refuse, before any work, a folder that cannot be written, or must be new and is not."""
    with writing(folder):
        if new and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} exists already; name a new folder.")
        places = [folder.resolve(), *folder.resolve().parents]
        tempfile.TemporaryFile(dir=next(path for path in places if path.exists())).close()


def move_aside(path: Path, reason: str) -> None:
    """Rename a file or folder to `NAME-old-N`, and say why."""
    names = (path.with_stem(f"{path.stem}-old-{number}") for number in count(1))
    aside = path.rename(next(name for name in names if not name.exists()))
    notice(f"{path} {reason}, so it is now {aside.name}.")


def remove_folder(folder: Path) -> None:
    """Remove a folder atomically, so that a kill cannot leave half of it under its name."""
    discarded = folder.with_name(".discarded")
    shutil.rmtree(discarded, ignore_errors=True)
    shutil.rmtree(folder.rename(discarded))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_digest(values: Any) -> str:
    """Hash plain values, bytes and dataclasses.

    A dataclass counts by its `kind` and by the fields that differ from their defaults, so a new
    field with a default changes no digest.
    """
    text = json.dumps(values, sort_keys=True, default=_digested)
    return hashlib.sha256(text.encode()).hexdigest()


def _digested(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    changed = {}
    for field in fields(value):
        own = getattr(value, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if field.name == "kind" or own != default:
            changed[field.name] = int(own) if isinstance(own, float) and own.is_integer() else own
    return changed
