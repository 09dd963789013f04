"""A work folder on cloud storage, which has no locks, links, renames or memory maps.

Each host works in a local copy, and folders travel whole. A folder's index is written last, so a
reader sees it as it was before an upload or after, and never in between.
"""

import json
import os
from pathlib import Path

from etils import epath

from jaxmt.io.cache import cache_folder
from jaxmt.io.folders import json_digest
from jaxmt.io.storage import copy_files, reaching, stored_path
from jaxmt.runtime.hosts import this_host

_INDEX = ".index.json"

Listing = dict[str, list[int]]  # each file's size and time of change, by its relative path


class Mirror:
    """The local copy of a URL such as gs://bucket/runs. A plain path is its own copy."""

    def __init__(self, workdir: str | Path) -> None:
        self.local, self._remote = Path(workdir).expanduser(), None
        if "://" in str(workdir):
            name = f"{json_digest(workdir)[:16]}-{this_host().number}"
            self.local = cache_folder() / "workdirs" / name
            self._remote = stored_path(workdir)

    def shown(self, folder: Path) -> str:
        """Where the user finds a local folder."""
        return str(self._remote / folder.relative_to(self.local) if self._remote else folder)

    def find(self, folder: Path, pattern: str) -> list[Path]:
        """List the entries of a folder that match, whether they are local or not yet pulled."""
        with reaching(self.shown(folder)) as place:
            names = {path.name for path in [*folder.glob(pattern), *place.glob(pattern)]}
        return [folder / name for name in sorted(names)]

    def pull(self, folder: Path) -> None:
        """Make a local folder as it was last pushed, if it ever was."""
        if not self._remote:
            return
        with reaching(self.shown(folder)) as remote:
            wanted, held = _index(remote), _listing(folder)
            for name in held.keys() - wanted.keys() if wanted else ():
                (folder / name).unlink()
            stale = [name for name in wanted if held.get(name) != wanted[name]]
            copy_files((remote / name, folder / name) for name in stale)
            for name in stale:
                os.utime(folder / name, ns=(wanted[name][1],) * 2)
        for path in sorted(folder.rglob("*"), reverse=True):
            if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()

    def pull_edits(self, folder: Path) -> None:
        """Fetch what the user has changed by hand in a run's folder, which no index records."""
        if not self._remote:
            return
        with reaching(self.shown(folder)) as remote:
            for name in _index(remote):
                if not name.startswith("model") and (remote / name).exists():
                    content = (remote / name).read_bytes()
                    if content != (folder / name).read_bytes():
                        (folder / name).write_bytes(content)

    def push(self, folder: Path) -> None:
        if not self._remote:
            return
        with reaching(self.shown(folder)) as remote:
            stored, held = _index(remote), _listing(folder)
            stale = [name for name in held if stored.get(name) != held[name]]
            copy_files((folder / name, remote / name) for name in stale)
            (remote / _INDEX).write_text(json.dumps(held))
            for name in stored.keys() - held.keys():
                (remote / name).unlink(missing_ok=True)


def _index(remote: epath.Path) -> Listing:
    return json.loads((remote / _INDEX).read_text()) if (remote / _INDEX).exists() else {}


def _listing(folder: Path) -> Listing:
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    found = {path.relative_to(folder).as_posix(): path.stat() for path in files}
    return {name: [s.st_size, s.st_mtime_ns] for name, s in found.items() if name != "lock"}
