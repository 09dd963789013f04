"""Systems' output files: finding them, naming them, and reading them side by side."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.files import plain_name
from jaxmt.io.nbest import read_nbest
from jaxmt.io.parallel import Length, common_length, resized
from jaxmt.nbest import Hypothesis, NBest, first_choices
from jaxmt.text.script import is_chinese

_CLUTTER = ("thumbs.db", "desktop.ini")


def find_outputs(paths: Sequence[Path]) -> dict[str, Path]:
    """Files and folders' files by system name."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = _listing(path) if path.is_dir() else [path]
        if not found:
            raise UserError(f"{path} holds no files.")
        files |= {file.absolute(): file for file in found}
    names = Counter(map(plain_name, files))
    return {plain_name(f) if names[plain_name(f)] == 1 else str(f): f for f in files.values()}


def find_partners(files: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """For each system, the file of the same name in the dev folder."""
    if not folder.is_dir():
        raise UserError(
            f"--dev needs a folder of the systems' dev outputs, and {folder} is not one."
        )
    available = {plain_name(file): file for file in _listing(folder)}
    for name, file in files.items():
        if name != plain_name(file):
            raise UserError(
                f"Several outputs are named {file.name}, so they cannot be paired with the files "
                f"in {folder}; give each system's file its own name."
            )
        if name not in available:
            raise UserError(f"{folder} has no {name} to pair with {file}.")
    return {name: available[name] for name in files}


def read_outputs(files: Mapping[str, Path], encoding: str | None = None) -> dict[str, list[NBest]]:
    outputs = line_for_line({path: read_nbest(path, encoding) for path in files.values()})
    _check_one_language({path: first_choices(lists) for path, lists in outputs.items()})
    return {name: outputs[path] for name, path in files.items()}


def line_for_line(files: Mapping[Path, list[NBest]]) -> dict[Path, list[NBest]]:
    """The files' lists, all at one length."""
    length = common_length({path: Length.of(first_choices(each)) for path, each in files.items()})
    return {path: resized(lists, length, [Hypothesis("", 0.0)]) for path, lists in files.items()}


def short_names(paths: Sequence[Path]) -> list[str]:
    """The part of each path that tells it from the others."""
    if len(set(paths)) <= 1:
        names = [path.name for path in paths]
    else:
        absolute = [path.absolute() for path in paths]
        shared = os.path.commonpath([path.parent for path in absolute])
        parts = [path.relative_to(shared) for path in absolute]
        if len({part.name for part in parts}) == 1 and all(part.parent.name for part in parts):
            parts = [part.parent for part in parts]
        elif len({part.suffix for part in parts}) == 1:
            parts = [part.with_suffix("") for part in parts]
        names = [part.as_posix() for part in parts]
    return _numbered(names)


def renamed(names: Sequence[str], given: Sequence[str]) -> list[str]:
    """The names that the user gave, if any, in place of the systems' own."""
    if given and len(given) != len(names):
        raise UserError(f"There are {len(names)} systems but {len(given)} of --name.")
    return _numbered(given or names)


def _numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after any that has come before."""
    distinct: list[str] = []
    for name in names:
        options = chain([name], (f"{name} ({number})" for number in count(2)))
        distinct.append(next(each for each in options if each not in distinct))
    return distinct


def _check_one_language(files: Mapping[Path, list[str]]) -> None:
    """Refuse a source file among the outputs. A few lines are too little to judge by."""
    kinds = {
        is_chinese(lines): path for path, lines in files.items() if sum(map(bool, lines)) >= 20
    }
    if len(kinds) > 1:
        raise UserError(
            f"{kinds[True]} is Chinese but {kinds[False]} is not; "
            "the outputs must be in one language."
        )


def _listing(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.iterdir()
        if file.is_file()
        and not (file.name.startswith(".") or file.name.endswith("~"))
        and file.name.lower() not in _CLUTTER
    )
