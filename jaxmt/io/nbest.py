"""N-best lists: our rows of `line<TAB>rank<TAB>score<TAB>text`, Moses's, or plain lines."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.files import file_name, read_lines
from jaxmt.nbest import Hypothesis, NBest

_SCORE = r"(?P<score>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|nan)))"
_ROW = re.compile(rf"(?P<line>\d{{1,9}})\t(?P<rank>\d{{1,9}})\t{_SCORE}(?:\t(?P<text>.*))?")
_MOSES_ROW = re.compile(rf"(?P<line>\d{{1,9}}) \|\|\| (?P<text>.*?) ?\|\|\|.*\|\|\| *{_SCORE} *")
_RESAVED_ROW = re.compile(r'"?1(\.0)?"?([\t,;])"?1(\.0)?"?\2"?-?\d')
_HEADER = "line\trank\tscore\ttext"


def nbest_rows(lists: Iterable[NBest], first_line: int = 1) -> Iterator[str]:
    """Rows of `line<TAB>rank<TAB>score<TAB>text`, counted from 1."""
    for line, candidates in enumerate(lists, first_line):
        for rank, (text, score) in enumerate(candidates, 1):
            yield f"{line}\t{rank}\t{score:.6f}\t{text}"


def read_nbest(file: Path | None, encoding: str | None = None) -> list[NBest]:
    """Each input line's candidates. A plain file has one for each line."""
    lines, path = read_lines(file, encoding), file_name(file)
    rows = [(n, row) for n, row in enumerate(lines, 1) if row.strip() and row.lower() != _HEADER]
    pattern = next((p for p in (_ROW, _MOSES_ROW) for _, row in rows[:5] if p.fullmatch(row)), None)
    if pattern is None:
        if rows and _RESAVED_ROW.match(rows[0][1]):
            raise UserError(
                f"{path} looks like n-best rows saved by a spreadsheet; they must be "
                "line<TAB>rank<TAB>score<TAB>text, unquoted, with a decimal point in the score."
            )
        return [[Hypothesis(line, 0.0)] for line in lines]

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
