"""A test set and systems' outputs from files, plain or marked up, matched line for line."""

import glob
import re
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jaxmt.console import notice
from jaxmt.errors import UserError
from jaxmt.io.files import iter_chunks, plain_suffix, read_lines
from jaxmt.io.formats import TEST_SET, require_lines
from jaxmt.io.nbest import parse_nbest
from jaxmt.io.options import ReadOptions
from jaxmt.io.outputs import short_names
from jaxmt.io.parallel import Length, mismatch, resized
from jaxmt.io.tables import iter_rows
from jaxmt.io.wmt_nist import Markup, Segment, Texts, parse_markup
from jaxmt.nbest import first_choices

_SET = "{set}"


class SystemFile(NamedTuple):
    name: str
    hypotheses: dict[str, list[str]]  # by the test set's name
    path: str


class TestFiles:
    """The files of one test set.

    Marked-up files are matched by document and segment. Plain ones follow the order of a
    marked-up source, which is what was translated, or else that of the first marked-up reference.
    """

    __test__ = False

    def __init__(
        self,
        name: str,
        references: Sequence[Path],
        source: Path | None = None,
        encoding: str | None = None,
    ) -> None:
        self.name, self._encoding = name, encoding
        files = [(path, self._read(path)) for path in references]
        self._first, first = next((each for each in files if isinstance(each[1], Markup)), files[0])
        given = self._read(source) if source else first if isinstance(first, Markup) else None

        self._segments: list[Segment] = []  # those that are scored
        self._translated: list[Segment] = []  # also those that have no reference
        if isinstance(first, Markup):
            self._segments = self._referenced(first, self._first)
            self._translated = list(first.sources or self._segments)
            if isinstance(given, Markup) and given.sources:
                _require(self._segments, self._first, given.sources, source or self._first)
                scored = set(self._segments)
                self._translated = list(given.sources)
                self._segments = [segment for segment in given.sources if segment in scored]
            if left_out := len(self._translated) - len(self._segments):
                notice(f"{self._first} has no reference for {left_out:,} segments; none is scored.")
        count = len(self._segments)
        self._length = Length(count, count) if isinstance(first, Markup) else Length.of(first)

        if isinstance(given, Markup) and not given.sources:
            if source:
                raise UserError(f"{source} holds no source segments.")
            given = None
        texts = given.sources if isinstance(given, Markup) else given
        columns = [lines for path, content in files for lines in self._references(content, path)]
        self.sources = None if texts is None else self._lines(texts, source or self._first)
        self.references = columns

    def hypotheses(self, path: Path | None) -> dict[str, list[str]]:
        """The outputs that a file holds, by system. The one output of a plain file has no name."""
        content = self._read(path)
        name = path or "standard input"
        if not isinstance(content, Markup):
            return {"": self._lines(first_choices(parse_nbest(content, str(name))), name)}
        if not content.hypotheses:
            raise UserError(f"{name} holds no system's output.")
        return {system: self._lines(texts, name) for system, texts in content.hypotheses.items()}

    def _read(self, path: Path | None) -> Markup | list[str]:
        require_lines(path, self._encoding, TEST_SET)
        lines = read_lines(path, self._encoding)
        return parse_markup(lines, path or "standard input") or lines

    def _references(self, content: Markup | list[str], path: Path) -> list[list[str]]:
        if not isinstance(content, Markup):
            if not any(map(str.strip, content)):
                raise UserError(f"{path} holds no text.")
            return [self._lines(content, path)]
        covered = self._referenced(content, path)
        _require(self._segments, self._first, set(covered), path)
        _require(covered, path, set(self._segments), self._first)
        return content.reference_lines(self._segments)

    def _lines(self, texts: Texts | list[str], path: Path | str) -> list[str]:
        if isinstance(texts, dict) and self._segments:
            _require(self._segments, self._first, texts, path)
            return [texts[segment] for segment in self._segments]
        lines = list(texts.values()) if isinstance(texts, dict) else texts
        if self._length.matches(Length.of(lines)):
            return resized(lines, self._length.lines, "")
        if self._segments and len(lines) == len(self._translated):
            return self._lines(dict(zip(self._translated, lines, strict=True)), path)
        unit = "segments" if self._segments else "lines"
        raise mismatch(self._first, self._length.lines, path, len(lines), unit)

    @staticmethod
    def _referenced(markup: Markup, path: Path) -> list[Segment]:
        if not markup.references:
            raise UserError(f"{path} holds no references.")
        return markup.referenced()


def source_chunks(path: Path | None, encoding: str | None = None) -> Iterator[list[str]]:
    """What to translate: a file's lines in chunks, or a marked-up test set's source segments."""
    is_csv = path and path.is_file() and plain_suffix(path) == ".csv"
    if (
        path
        and is_csv
        and any(r.cells[1:] for r in islice(iter_rows(path, ReadOptions(encoding, (), ",")), 20))
    ):
        raise UserError(
            f"{path} is a table, which translating its lines would ruin; "
            "save the column as text, or add --format text."
        )
    marked_up = path and require_lines(path, encoding, TEST_SET) == TEST_SET
    markup = parse_markup(read_lines(path, encoding), path) if path and marked_up else None
    if markup and not markup.sources:
        raise UserError(f"{path} holds no source segments.")
    return iter([[*markup.sources.values()]]) if markup else iter_chunks(path, encoding)


def read_test_files(
    references: Sequence[Path], source: Path | None, names: Sequence[str], encoding: str | None
) -> list[TestFiles]:
    """A test set for each name, which stands for `{set}` in the paths."""
    if not names:
        return [TestFiles(references[0].name, references, source, encoding)]
    _check_templates([*references, *filter(None, [source])], len(names))
    return [
        TestFiles(
            name,
            [_fill(path, name) for path in references],
            source and _fill(source, name),
            encoding,
        )
        for name in names
    ]


def read_systems(paths: Sequence[Path], files: Sequence[TestFiles]) -> list[SystemFile]:
    """The systems in the files, or on standard input if there is none."""
    _check_templates(paths or [Path("standard input")], len(files))
    paths = [match for path in paths for match in _expand(path, files[0].name)]
    names = short_names([Path(re.sub(r"[._-]\{set\}|\{set\}[._/-]?", "", str(p))) for p in paths])
    named: list[tuple[Path | None, str]] = list(zip(paths, names, strict=True))
    systems = []
    for path, name in named or [(None, "standard input")]:
        outputs: dict[str, dict[str, list[str]]] = {}
        for each in files:
            test_set = each.name
            for system, lines in each.hypotheses(path and _fill(path, test_set)).items():
                outputs.setdefault(system or name, {})[test_set] = lines
        systems += [SystemFile(*output, str(path or name)) for output in outputs.items()]
    return systems


def _require(
    segments: Sequence[Segment], owner: Path, found: Container[Segment], path: Path | str
) -> None:
    for segment in segments:
        if segment not in found:
            raise UserError(f"{path} lacks {segment}, which {owner} has.")


def _check_templates(paths: Sequence[Path], test_sets: int) -> None:
    for path in paths:
        if test_sets > 1 and _SET not in str(path):
            raise UserError(f"With several test sets every path needs {_SET}, which {path} lacks.")


def _fill(path: Path, test_set: str) -> Path:
    return Path(str(path).replace(_SET, test_set))


def _expand(path: Path, test_set: str) -> list[Path]:
    """Match the `*` in a path that holds `{set}`, which the shell cannot do."""
    if _SET not in str(path):
        return [path]
    pieces = str(path).split("*")
    filled = [piece.replace(_SET, test_set) for piece in pieces]
    pattern = re.compile("([^/]*)".join(map(re.escape, filled)))
    found = sorted(glob.glob("*".join(map(glob.escape, filled))))  # noqa: PTH207
    return [
        Path("".join(map(str.__add__, pieces, [*match.groups(), ""])))
        for match in filter(None, map(pattern.fullmatch, found))
    ] or [path]
