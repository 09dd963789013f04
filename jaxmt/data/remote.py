"""A corpus on cloud storage, copied once to the cache."""

from collections.abc import Iterator
from pathlib import Path

from etils import epath
from filelock import FileLock

from jaxmt.console import notice
from jaxmt.io.cache import cache_folder
from jaxmt.io.folders import json_digest, new_folder
from jaxmt.io.storage import copy_files, reaching


def local_copy(url: str) -> Path:
    """Copy the file or folder at a URL such as gs://bucket/corpus, unless it is unchanged."""
    with reaching(url) as remote:
        files = {str(path.relative_to(remote.parent)): path for path in _files(remote)}
        versions = {name: [path.stat().length, path.stat().mtime] for name, path in files.items()}
        folder = cache_folder() / f"corpus-{json_digest([url, versions])[:16]}"
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                notice(f"Copying {url} to {folder}.")
                with new_folder(folder) as draft:
                    copy_files((path, draft / name) for name, path in files.items())
    return folder / remote.name


def _files(path: epath.Path) -> Iterator[epath.Path]:
    if not path.is_dir():
        yield path
        return
    # A bucket may list a folder's own placeholder, which has no name.
    for child in sorted(set(path.iterdir()) - {path}):
        yield from _files(child)
