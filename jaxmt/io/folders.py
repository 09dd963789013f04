"""Folders that are whole or absent, and the digests that name them."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from itertools import count
from pathlib import Path
from typing import Any

from jaxmt.console import notice
from jaxmt.errors import UserError, cause_of


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Give a draft to fill, which becomes `folder` only if all goes well."""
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
    except OSError as error:
        raise UserError(f"Cannot write {place}: {cause_of(error)}.") from error


def move_aside(folder: Path) -> None:
    """Rename a model's folder to `NAME-old-N`, and say so."""
    names = (folder.with_name(f"{folder.name}-old-{number}") for number in count(1))
    aside = folder.rename(next(name for name in names if not name.exists()))
    notice(f"This run's model differs from the one in {folder}, which is now {aside}.")


def remove_folder(folder: Path) -> None:
    """Remove a folder atomically, so that a kill cannot leave half of it under its name."""
    discarded = folder.with_name(".discarded")
    shutil.rmtree(discarded, ignore_errors=True)
    shutil.rmtree(folder.rename(discarded))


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
