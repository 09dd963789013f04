"""Reading a PyTorch checkpoint without PyTorch, and without running anything that it names."""

import io
import math
import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np

from jaxmt.errors import UserError, cause_of

MAX_UNPACKED_BYTES = 32 << 30

_STORAGES = {
    "FloatStorage": np.float32,
    "DoubleStorage": np.float64,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "ByteStorage": np.uint8,
    "BoolStorage": np.bool_,
}
# Classes whose attributes are kept, in a stand-in: options, meters and omegaconf's nodes.
_RECORDS = re.compile(r"argparse\.Namespace|fairseq\.[\w.]+|omegaconf\.[\w.]+")
# Names that are passed over: the NumPy arrays that fairseq logs, and omegaconf's types.
_IGNORED = re.compile(
    r"numpy\._?core\.multiarray\.(_reconstruct|scalar)|numpy\.(ndarray|dtype)|_codecs\.encode"
    r"|(__builtin__|builtins)\.(bool|dict|float|int|list|long|object|str|tuple|type|unicode)"
    r"|typing\.\w+|types\.(GenericAlias|UnionType)|_operator\.getitem"
)


def read_torch_archive(path: Path) -> Any:
    """The pickled object, with NumPy arrays for its tensors."""
    try:
        with path.open("rb") as file:
            return _read_zip(file) if zipfile.is_zipfile(file) else _read_stream(file)
    except _ForbiddenError as error:
        raise UserError(f"{path} is refused, since {error}.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {cause_of(error)}.") from error
    except Exception as error:  # a broken pickle may raise anything
        raise UserError(f"{path} is damaged, or is not a PyTorch checkpoint.") from error


class _ForbiddenError(Exception):
    pass


def _ignore(*_: Any) -> None:
    pass


def _tensor(storage: np.ndarray, offset: int, shape: tuple, strides: tuple, *_: Any) -> np.ndarray:
    if not isinstance(storage, np.ndarray) or math.prod(shape) > storage.size:
        raise ValueError("a tensor is larger than its storage")
    # Unlike as_strided, the constructor checks that the view stays inside its buffer.
    buffer, size = storage.view(np.uint8).data, storage.itemsize
    return np.ndarray(shape, storage.dtype, buffer, offset * size, [n * size for n in strides])


class _Unpickler(pickle.Unpickler):
    def __init__(
        self, file: IO[bytes], storage: Callable[[str, np.dtype, int], np.ndarray]
    ) -> None:
        super().__init__(file)
        self._storage = storage
        self.storages: dict[str, np.ndarray] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _tensor(*arguments)  # a copy, which the file may alter
            case "torch", _ if name in _STORAGES:
                return name
            case "collections", "defaultdict":
                return lambda *_: {}
            case _ if _RECORDS.fullmatch(f"{module}.{name}"):
                return type(name, (), {"__init__": _ignore})
            case _ if _IGNORED.fullmatch(f"{module}.{name}"):
                return type(name, (), {"__init__": _ignore, "__setstate__": _ignore})
        raise _ForbiddenError(f"it names {module}.{name}, which is not plain data")

    def persistent_load(self, identity: Any) -> np.ndarray:
        _, kind, key, _, count, *_ = identity
        if key not in self.storages:
            self.storages[key] = self._storage(key, np.dtype(_STORAGES[kind]), count)
        return self.storages[key]


def _read_zip(file: IO[bytes]) -> Any:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _ForbiddenError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB")
        [name] = [name for name in archive.namelist() if name.endswith("/data.pkl")]

        def storage(key: str, dtype: np.dtype, count: int) -> np.ndarray:
            return np.frombuffer(archive.read(f"{name.removesuffix('.pkl')}/{key}"), dtype, count)

        return _Unpickler(io.BytesIO(archive.read(name)), storage).load()


def _read_stream(file: IO[bytes]) -> Any:
    """The format before PyTorch 1.6: five pickles in a row, then the storages' bytes."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)

    def storage(key: str, dtype: np.dtype, count: int) -> np.ndarray:
        return np.empty(min(count, size), dtype)

    readers = [_Unpickler(file, storage) for _ in ("magic", "version", "system", "object", "keys")]
    *_, content, keys = [reader.load() for reader in readers]
    if sorted(keys) != sorted(readers[3].storages):
        raise ValueError("a storage is missing")
    for key in keys:
        array = readers[3].storages[key]
        file.read(8)  # its length, which the pickle has given already
        array[:] = np.frombuffer(file.read(array.nbytes), array.dtype, array.size)
    return content
