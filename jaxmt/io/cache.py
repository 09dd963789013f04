"""The user's cache folder."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Give jaxmt's cache folder, or where that cannot be written, one for this process alone."""
    folder = user_cache_path("jaxmt")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return _temporary_folder()
    return folder


@cache
def _temporary_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="jaxmt-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
