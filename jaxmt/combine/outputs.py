"""Finding and reading systems' output files, plain or n-best."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mode

from jaxmt.combine.pool import first_choices, one_best
from jaxmt.errors import UserError
from jaxmt.io.files import check_line_counts, file_name, last_filled_line, plain_name, read_lines
from jaxmt.nbest import Hypothesis, NBest
from jaxmt.text.script import is_chinese

_SCORE = r"(?P<score>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|nan)))"
_ROW = re.compile(rf"(?P<line>\d{{1,9}})\t(?P<rank>\d{{1,9}})\t{_SCORE}(?:\t(?P<text>.*))?")
_MOSES_ROW = re.compile(rf"(?P<line>\d{{1,9}}) \|\|\| (?P<text>.*?) ?\|\|\|.*\|\|\| *{_SCORE} *")
_RESAVED_ROW = re.compile(r'"?1(\.0)?"?([\t,;])"?1(\.0)?"?\2"?-?\d')
_HEADER = "line\trank\tscore\ttext"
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
    outputs = line_for_line({path: read_output(path, encoding) for path in files.values()})
    _check_one_language({path: first_choices(lists) for path, lists in outputs.items()})
    return {name: outputs[path] for name, path in files.items()}


def line_for_line(files: Mapping[Path, list[NBest]]) -> dict[Path, list[NBest]]:
    """The files at their usual length, where they differ only in blank lines at the end."""
    usual = mode(sorted(map(len, files.values())))
    ends = {path: last_filled_line(first_choices(lists)) for path, lists in files.items()}
    usual_ends = {ends[path] for path, lists in files.items() if len(lists) == usual}
    matched = {
        path: (lists + one_best([""] * usual))[:usual] if ends[path] in usual_ends else lists
        for path, lists in files.items()
    }
    check_line_counts({path: len(lists) for path, lists in matched.items()})
    return matched


def read_output(file: Path | None, encoding: str | None = None) -> list[NBest]:
    """Plain lines, rows of `line<TAB>rank<TAB>score<TAB>text`, or a Moses n-best list."""
    lines, path = read_lines(file, encoding), file_name(file)
    rows = [(n, row) for n, row in enumerate(lines, 1) if row.strip() and row.lower() != _HEADER]
    pattern = next((p for p in (_ROW, _MOSES_ROW) for _, row in rows[:5] if p.fullmatch(row)), None)
    if pattern is None:
        if rows and _RESAVED_ROW.match(rows[0][1]):
            raise UserError(
                f"{path} looks like n-best rows saved by a spreadsheet; they must be "
                "line<TAB>rank<TAB>score<TAB>text, unquoted, with a decimal point in the score."
            )
        return one_best(lines)

    ranked: dict[int, dict[int, Hypothesis]] = {}
    for number, row in rows:
        if not (match := pattern.fullmatch(row)):
            raise UserError(f"{path}, line {number}, is not an n-best row, though others are.")
        line = int(match["line"]) + (pattern is _MOSES_ROW)
        candidates = ranked.setdefault(line, {})
        rank = int(match["rank"]) if pattern is _ROW else len(candidates)
        if not 1 <= line <= 2 * len(rows) + 1000:
            raise UserError(
                f"{path}, line {number}, is for input line {line:,}, which is out of range; "
                "n-best rows count their lines from 1."
            )
        if rank in candidates:
            raise UserError(f"{path}, line {number}, repeats rank {rank} of input line {line}.")
        candidates[rank] = Hypothesis(match["text"] or "", float(match["score"]))
    return [
        [candidate for _, candidate in sorted(ranked.get(line, {}).items())]
        for line in range(1, max(ranked) + 1)
    ]


def _check_one_language(files: Mapping[Path, list[str]]) -> None:
    """Catches a source file among the outputs. A few lines are too little to judge by."""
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
