"""Folders that are whole or absent, and the digests that name them."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from jaxmt.console import notice
from jaxmt.errors import UserError, cause_of


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft to fill, which becomes `folder` only if all goes well."""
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
    """Make room for a model that differs, and say so."""
    names = (folder.with_name(f"{folder.name}-old-{number}") for number in count(1))
    aside = folder.rename(next(name for name in names if not name.exists()))
    notice(f"This run's model differs from the one in {folder}, which is now {aside}.")


def remove_folder(folder: Path) -> None:
    """A kill cannot leave half of it under its name."""
    discarded = folder.with_name(".discarded")
    shutil.rmtree(discarded, ignore_errors=True)
    shutil.rmtree(folder.rename(discarded))


def json_digest(values: Any) -> str:
    """A hash of plain values and dataclasses."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=asdict).encode()).hexdigest()
