"""How a user names a run's checkpoints, such as `RUN:best`. Nothing here imports JAX."""

from os import PathLike
from pathlib import Path


def split_spec(spec: str | PathLike[str]) -> tuple[Path, str | None]:
    """Split `RUN:best` into the folder and the choice. An existing path is never split."""
    path = Path(spec).expanduser()
    name, colon, choice = str(path).rpartition(":")
    return (path, None) if path.exists() or not colon else (Path(name), choice)


def checkpoint_steps(run: Path) -> list[int]:
    """The steps at which a run still has a checkpoint, in order."""
    folders = (run / "checkpoints").glob("*")
    return sorted(int(folder.name) for folder in folders if folder.name.isdecimal())
