"""What tensorflow-datasets lacks: building without TensorFlow, and a WMT17 that can be fetched."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from etils import epath
from tensorflow_datasets.core import shuffle
from tensorflow_datasets.core.download import downloader, extractor
from tensorflow_datasets.translate import wmt, wmt17


class Wmt17WithoutCwmt(wmt17.Wmt17Translate):
    """WMT17 without the six Chinese corpora of CWMT, whose FTP server is reported dead."""

    @property
    def _subsets(self) -> dict[str, list[str]]:
        return {
            split: [name for name in names if name not in wmt.CWMT_SUBSET_NAMES]
            for split, names in super()._subsets.items()
        }


@contextmanager
def plain_files() -> Iterator[None]:
    """Let TFDS fetch, unpack and shuffle on disk, for which it would import TensorFlow's files."""

    def copy(origin: str, place: epath.Path) -> None:
        if origin.startswith("ftp://"):
            raise NotImplementedError  # as TensorFlow does, so that TFDS turns to urllib
        epath.Path(origin.removeprefix("file://")).copy(place)

    files = SimpleNamespace(
        GFile=lambda path, mode: epath.Path(path).open(mode),
        exists=lambda path: epath.Path(path).exists(),
        remove=lambda path: epath.Path(path).unlink(),
        copy=copy,
    )
    tensorflow = SimpleNamespace(
        io=SimpleNamespace(gfile=files),
        compat=SimpleNamespace(as_text=str),
        errors=SimpleNamespace(UnimplementedError=NotImplementedError, ResourceExhaustedError=()),
    )
    if os.sysconf("SC_OPEN_MAX") < 2 * shuffle.BUCKETS_NUMBER:
        shuffle._increase_open_files_limit()  # a large shuffle holds each bucket's file open
    with ExitStack() as patches:
        for module in downloader, extractor, shuffle:
            patches.enter_context(patch.object(module, "tf", tensorflow))
        yield
