"""Writing files without losing any: outputs are checked before the work, and appear only whole."""

import os
import pickle
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from jaxmt.errors import UserError
from jaxmt.io.files import opener
from jaxmt.io.folders import MANIFESTS, writing

Item = TypeVar("Item")

_MOST_LINKS = 40  # that Linux follows


def write_lines(path: Path | None, lines: Iterable[str]) -> None:
    """Write UTF-8 lines with `new_file`. A stream gets each line as soon as it is ready."""
    with new_file(path) as file:
        is_stream = _is_stream(path)
        for line in lines:
            file.write(f"{line}\n".encode())
            if is_stream:
                file.flush()


def write_text(path: Path | None, text: str) -> None:
    """Write UTF-8 text with `new_file`, its line ends as they are."""
    with new_file(path) as file:
        file.write(text.encode())


@contextmanager
def new_file(path: Path | None) -> Iterator[IO[bytes]]:
    """Open standard output, or a file that appears only when complete, compressed by its suffix.

    A device, a pipe or an open descriptor such as /dev/stdout is written through, never replaced.
    """
    with writing(path or "standard output"):
        if path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif (descriptor := _descriptor(path)) is not None:
            with os.fdopen(descriptor, "wb", closefd=False) as file:
                yield file
        elif _is_stream(path):
            with opener(path)(path, "wb") as file:
                yield file
        else:
            target = path.resolve()
            draft = target.with_name(f".{target.name[:50]}.{os.getpid()}.tmp")
            try:
                with opener(path)(draft, "wb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    yield file
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before any work, outputs that cannot be written or whose writing would lose data.

    None stands for standard output or input, either of which may be a redirected file. `inputs`
    may include the names of models.
    """
    read = [each if each is None else Path(each).expanduser() for each in inputs]
    taken = {_identity(path, sys.stdin) for path in read} - {None}
    # Hugging Face's and CTranslate2's folders have no manifest of ours.
    models = [path.resolve() for path in read if path and os.path.exists(path / "config.json")]  # noqa: PTH110
    for path in outputs:
        with writing(name := path or "standard output"):
            if (identity := _identity(path, sys.stdout)) in taken:
                raise UserError(f"This command already uses {name}, so it cannot write there.")
            taken |= {identity} - {None}
            if path is None or _is_stream(path):
                continue
            with suppress(FileNotFoundError):
                path.stat()  # names a loop of links, which `resolve` would crash on
            target = path.resolve()
            if target.is_file() and (model := _model_holding(target, models)):
                raise UserError(f"{path} is part of the model {model}, so it is not overwritten.")
            # Opening for an update changes nothing, but fails on a folder or a read-only file.
            with target.open("r+b") if target.exists() else nullcontext():
                tempfile.TemporaryFile(dir=target.parent).close()


def is_interactive(source: Path | None, output: Path | None) -> bool:
    """Whether text goes from one stream to another, so that each line's answer may be awaited."""
    is_file = source.is_file() if source else _identity(None, sys.stdin) is not None
    return _is_stream(output) and not is_file


def read_ahead(items: Iterable[Item], source: Path | None, output: Path | None) -> Iterator[Item]:
    """Read all the input now, so that a fault on its last line shows before any work.

    Only interactive input stays lazy. The items wait on disk, so memory does not grow with them.
    """
    if is_interactive(source, output):
        return iter(items)

    def spooled() -> Iterator[Any]:
        with writing("a temporary file"), tempfile.TemporaryFile() as spool:
            for item in items:
                pickle.dump(item, spool)
            spool.seek(0)
            yield None
            while spool.peek():
                yield pickle.load(spool)

    next(ready := spooled())
    return ready


def _is_stream(path: Path | None) -> bool:
    if path is None or _descriptor(path) is not None:
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a name such as /dev/stdout stands for, if it does."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _identity(path: Path | None, standard: IO[str]) -> object:
    """A value that is equal for all names of one regular file, and None for anything else."""
    try:
        found = os.fstat(standard.fileno()) if path is None else path.stat()
    except (OSError, ValueError):
        return path and os.path.realpath(path)
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _model_holding(path: Path, models: list[Path]) -> Path | None:
    for folder in path.parents:
        if folder in models:
            return folder
        part = path.relative_to(folder).parts[0]
        for name in MANIFESTS:
            with suppress(OSError, ValueError):
                manifest = (folder / name).read_text("utf-8")
                if '"sha256"' in manifest and (part == name or f'"{part}' in manifest):
                    return folder
    return None
