"""Folders that are whole or absent, and the digests that name them."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft to fill, which becomes `folder` only if all goes well."""
    draft = folder.with_name(f".{folder.name}.draft")
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield draft
        draft.rename(folder)
    except OSError as error:
        raise UserError(
            f"Cannot write {folder}: {str(error.strerror or error).lower()}."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def json_digest(values: Any) -> str:
    """A hash of plain values and dataclasses."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=asdict).encode()).hexdigest()
