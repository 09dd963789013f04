"""Files at a URL such as gs://bucket/folder, through `etils.epath`."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from os import PathLike

from etils import epath

from jaxmt.errors import UserError

_TRANSFERS = 16  # at once, since each file waits for several round trips


def stored_path(url: str | PathLike[str]) -> epath.Path:
    return epath.Path(str(url).removeprefix("file://"))


@contextmanager
def reaching(url: str) -> Iterator[epath.Path]:
    """Give a URL's path, and turn any failure in using it into a message."""
    try:
        yield stored_path(url)
    except UserError:
        raise
    except Exception as error:  # each storage service has errors of its own
        raise UserError(f"Cannot copy to or from {url}: {error}.") from error


def make_folder(folder: epath.Path) -> None:
    """Make a folder on a disk. A bucket has none, and asking for one needs rights to the bucket."""
    if "://" not in str(folder):
        folder.mkdir(parents=True, exist_ok=True)


def copy_files(pairs: Iterable[tuple[PathLike[str], PathLike[str]]]) -> None:
    """Copy each first file over its second, several at a time."""

    def copy(origin: PathLike[str], place: PathLike[str]) -> None:
        make_folder(epath.Path(place).parent)
        epath.Path(origin).copy(place, overwrite=True)

    with ThreadPoolExecutor(_TRANSFERS) as pool:
        list(pool.map(lambda pair: copy(*pair), pairs))
