"""Folders that jaxmt shares with the user, where it replaces or deletes only what it wrote."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.folders import check_folder, file_digest, move_aside, writing
from jaxmt.io.writing import check_outputs, write_lines


def check_report_folder(
    folder: Path, names: Iterable[str] = (), inputs: Iterable[Path | str | None] = ()
) -> None:
    """Refuse, before any work, a run's folder, or one where these files cannot be written."""
    check_folder(folder)
    if _ledger(folder, "run").exists():
        raise UserError(f"{folder} holds a run and its report; name another folder.")
    if folder.exists():
        check_outputs([folder / name for name in names], inputs)


@contextmanager
def updating(folder: Path, author: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give an empty draft, whose files then take the place of those that `author` last left.

    A ledger in the folder holds the hash of each file written. Any other file, or one edited since,
    is the user's, and so is one among the command's `inputs`. It stays, and is moved aside only if
    new content needs its name.
    """
    ledger, earlier = _ledger(folder, author), {}
    with suppress(OSError, ValueError, TypeError):
        earlier = dict(json.loads(ledger.read_bytes()))
    read = {path.resolve() for path in inputs}
    earlier = {name: old for name, old in earlier.items() if (folder / name).resolve() not in read}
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
                    move_aside(path, "was edited, or is not this command's")
                if new:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).rename(path)
    write_lines(ledger, [json.dumps(fresh, indent=1)])


def _ledger(folder: Path, author: str) -> Path:
    return folder / f".{author}-files.json"
