"""Folders that jaxmt shares with the user, where it replaces or deletes only what it wrote."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jaxmt.io.folders import file_digest, move_aside, writing
from jaxmt.io.writing import write_lines


@contextmanager
def updating(folder: Path, author: str) -> Iterator[Path]:
    """Give an empty draft, whose files then take the place of those that `author` last left.

    A ledger in the folder holds the hash of each file written. Any other file, or one edited since,
    is the user's. It stays, and is moved aside only if new content needs its name.
    """
    ledger, earlier = folder / f".{author}-files.json", {}
    with suppress(OSError, ValueError, TypeError):
        earlier = dict(json.loads(ledger.read_bytes()))
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as temporary:
            yield (draft := Path(temporary))
            files = (path for path in draft.rglob("[!.]*") if path.is_file())
            fresh = {path.relative_to(draft).as_posix(): file_digest(path) for path in files}
            for name in sorted(earlier.keys() | fresh.keys()):
                path, old, new = folder / name, earlier.get(name), fresh.get(name)
                held = file_digest(path) if path.is_file() else None
                if held and new in (held, old):
                    continue
                if held and held == old:
                    path.unlink()
                elif new and path.exists():
                    move_aside(path, "is not as jaxmt wrote it")
                if new:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).rename(path)
    write_lines(ledger, [json.dumps(fresh, indent=1)])
