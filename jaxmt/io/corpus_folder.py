"""Which files of a corpus's folder form which set."""

import re
from collections import defaultdict
from pathlib import Path

from jaxmt.console import notice
from jaxmt.errors import UserError, cause_of
from jaxmt.io.bitext import open_bitext
from jaxmt.io.files import plain_suffix
from jaxmt.io.options import ReadOptions

_MAIN_SETS = ("train", "dev", "test")
_BOTH = "both"
# These often lie beside the files that were exported from them, which then take precedence.
_ORIGINAL, _ORIGINALS = (
    "original",
    (".xlsx", ".xls", ".ods", ".jsonl", ".json", ".tbx", ".po", ".mo", ".xlf", ".xliff"),
)
_TABLES = (".tsv", ".csv", ".tab", ".txt", *_ORIGINALS)
_FORMATS = (*_TABLES, ".tmx", ".xml", ".sgm", ".sgml")
_NO_TEST_SET = re.compile(
    r"train|(?:dict|vocab|gloss|term|mono)|~\$"
    r"|.*[._-](?:tok|detok|bpe\d*|spm?|seg|tc|lc|clean|norm|raw|bak|orig|old)(?:$|[._-])",
    re.IGNORECASE,
)
_LARGE_BYTES = 2_000_000

Sides = dict[str, dict[str, Path]]  # by language, or `_BOTH`; then by the reference's number


def find_sets(
    folder: Path, source: str, target: str, options: ReadOptions
) -> dict[str, list[Path]]:
    """For each set, one file of both languages, or else its source and then its references."""
    found = _group(_listing(folder), source, target)
    sets: dict[str, list[Path]] = {}
    skipped: list[Path] = []
    for name in ["train", "dev", *sorted(found.keys() - {"train", "dev"})]:
        sides = found.get(name, {})
        try:
            files = _files_of(sides, folder / name, source, target)
            if name in _MAIN_SETS or _is_test_set(name, files, sets["train"]):
                if name not in _MAIN_SETS and len(files) == 1 and plain_suffix(*files) in _TABLES:
                    open_bitext(files[0], source, target, options)
                sets[name] = files
                continue
        except UserError:
            if name in _MAIN_SETS:
                raise
        skipped += [path for paths in sides.values() for path in paths.values()]
    if skipped:
        names = ", ".join(path.name for path in skipped)
        notice(f"Skipped in {folder}, as no test set in {source} and {target}: {names}.")
    return sets


def find_training_set(folder: Path, source: str, target: str) -> list[Path]:
    """As `find_sets`, for the training set alone."""
    sides = _group(_listing(folder), source, target).get("train", {})
    return _files_of(sides, folder / "train", source, target)


def has_training_set(folder: Path, source: str, target: str) -> bool:
    return "train" in _group(_listing(folder), source, target)


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {cause_of(error)}.") from error


def _group(paths: list[Path], source: str, target: str) -> dict[str, Sides]:
    languages = f"{re.escape(source)}|{re.escape(target)}"
    direction = re.compile(rf"[._-](?:{languages})[-_2]?(?:{languages})$", re.IGNORECASE)
    pattern = re.compile(
        r"(?P<name>[^.].*?)(?:[._-](?P<role>src|ref)(?P<rank>\d*)(?=(?:\.\w+)?\.(?:sgm|xml)))?"
        rf"(?:\.(?P<language>{languages})(?P<number>\d*))?"
        rf"(?P<format>{'|'.join(map(re.escape, _FORMATS))})?(?:\.(?:gz|xz|bz2))?",
        re.IGNORECASE,
    )
    found: dict[str, Sides] = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        if path.is_dir() or not (match := pattern.fullmatch(path.name)):
            continue
        name = direction.sub("", match["name"]).lower()
        name = "dev" if name in ("valid", "validation", "val") else name
        name = name if name in _MAIN_SETS else match["name"]
        if label := (match["language"] or "").lower():
            if (match["format"] or "").lower() in _ORIGINALS:
                continue
            side = source if label == source.lower() else target
        elif match["role"]:
            side = source if match["role"].lower() == "src" else target
        elif match["format"] and (name in _MAIN_SETS or match["format"].lower() != ".txt"):
            side = _ORIGINAL if match["format"].lower() in _ORIGINALS else _BOTH
        else:
            continue
        number = match["number"] or match["rank"] or ""
        if side == _ORIGINAL:
            number = path.name
        if (other := found[name][side].setdefault(number, path)) != path:
            raise UserError(f"{other} and {path} name the same set; keep one.")
    return found


def _files_of(sides: Sides, stem: Path, source: str, target: str) -> list[Path]:
    both, sources, targets, originals = (
        [*sides.get(side, {}).values()] for side in (_BOTH, source, target, _ORIGINAL)
    )
    if originals and not (both or (sources and targets)):
        if len(originals) > 1:
            raise UserError(f"{originals[0]} and {originals[1]} name the same set; keep one.")
        return originals
    if both and sources and targets:
        raise UserError(f"{both[0]} and {sources[0]} name the same set; keep one.")
    if both:
        return both
    if not (sources and targets):
        hint = "" if sides else f", and so is {stem.name}.tsv; to have one file split, name it"
        missing = target if sources else source
        raise UserError(f"{stem}.{missing} is missing (plain, .gz or .xz){hint}.")
    # Read in the other direction, a set with several references has several sources.
    return [sources[0], *targets]


def _is_test_set(name: str, files: list[Path], train: list[Path]) -> bool:
    """Whether a set is neither a by-product of preparing the corpus, nor the whole of it."""

    def size(paths: list[Path]) -> int:
        return sum(path.stat().st_size for path in paths if path.is_file())

    return not _NO_TEST_SET.match(name) and size(files) <= max(_LARGE_BYTES, size(train) / 2)
