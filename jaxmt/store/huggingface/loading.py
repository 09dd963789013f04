"""Opening `hf:NAME` or a folder in that layout, which is converted once and then kept."""

import re
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from filelock import FileLock

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.cache import cache_folder
from jaxmt.io.folders import json_digest, remove_folder
from jaxmt.store.huggingface.conversion import convert
from jaxmt.store.huggingface.languages import for_languages
from jaxmt.store.model import Model

_HUB = "hf:"
_LANGUAGES = re.compile(r"(.+):([A-Za-z_]+)-([A-Za-z_]+)")
_VERSION = 1  # of the conversion; raising it converts every model again


def is_pretrained(spec: str | PathLike[str]) -> bool:
    name, _ = _split(spec)
    folder = Path(name).expanduser()
    in_layout = (folder / "config.json").is_file() and not any(folder.glob("model.json"))
    return name.startswith(_HUB) or (in_layout and not (folder / "model").is_dir())


def load_pretrained(spec: str | PathLike[str], default: tuple[str, str] | None = None) -> Model:
    """Open `hf:NAME[@REVISION]` or a folder. A suffix such as `:zh-en` chooses the languages.

    Without one, they are the `default`, or else the model's own.
    """
    name, languages = _split(spec)
    if default and not languages:
        languages = default[0].replace("-", "_"), default[1].replace("-", "_")
    if name.startswith(_HUB):
        model = _converted(name, name, lambda: _download(name.removeprefix(_HUB)))
    else:
        folder = Path(name).expanduser().resolve()
        files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
        stamps = {file: (stat.st_size, stat.st_mtime_ns) for file, stat in files.items()}
        model = _converted(name, [str(folder), stamps], lambda: folder)
    return for_languages(model, name, languages)


def _split(spec: str | PathLike[str]) -> tuple[str, tuple[str, str] | None]:
    found = _LANGUAGES.fullmatch(str(spec))
    if not found or f"{found[1]}:" == _HUB or Path(spec).exists():
        return str(spec), None
    return found[1], (found[2], found[3])


def _download(name: str) -> Path:
    from jaxmt.store.huggingface.hub import download  # its client takes a while to import

    return download(name)


def _converted(name: str, identity: object, fetch: Callable[[], Path]) -> Model:
    """The conversion from the user's cache, where one that is missing or damaged is made anew."""
    kept = cache_folder() / "pretrained" / json_digest([_VERSION, identity])[:16]
    with suppress(UserError):
        return Model.load(kept)
    model = convert(fetch(), name)
    notice(f"Converted {name}. Its licence: {model.provenance['license']}.")
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(kept.with_suffix(".lock")):
            if kept.exists():
                remove_folder(kept)
            model.save(kept)
    except (OSError, UserError):
        notice(f"Cannot write to {kept.parent}, so the model will be converted again next time.")
    return model
