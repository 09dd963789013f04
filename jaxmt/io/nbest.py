"""N-best lists: our rows of `line<TAB>rank<TAB>score<TAB>text`, Moses's, or plain lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.io.files import file_name, read_lines
from jaxmt.io.formats import require_lines
from jaxmt.io.tables import split_rows, unquoted
from jaxmt.nbest import Hypothesis, NBest

_SCORE = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf|nan)", re.IGNORECASE)
_NUMBER = re.compile(r" *(\d{1,9})(?:\.0)? *")
_NUMBERED = re.compile(r"\d+\t\d+\t[^\t]*\t|\d+ ?\|\|\|.*\|\|\|")
_FAIRSEQ_ROW = re.compile(r"[HD]-\d+\t-?\d")
_HEADER = ["line", "rank", "score", "text"]
# The beginning of a row that a spreadsheet has saved with quotation marks or another separator.
_RESAVED_ROW = re.compile(r'"?\d+"?([,;]|(?<=")\t) ?"?\d+"?\1 ?"?-?\d+[.,]?\d*"?\1')


class _Row(NamedTuple):
    line: int
    rank: int | None
    hypothesis: Hypothesis


def nbest_rows(lists: Iterable[NBest], first_line: int = 1) -> Iterator[str]:
    """Rows of `line<TAB>rank<TAB>score<TAB>text`, counted from 1."""
    for line, candidates in enumerate(lists, first_line):
        for rank, (text, score) in enumerate(candidates, 1):
            yield f"{line}\t{rank}\t{score:.6f}\t{text}"


def read_nbest(path: Path | None, encoding: str | None = None) -> list[NBest]:
    """Each input line's candidates. A plain file has one for each line."""
    require_lines(path, encoding)
    return parse_nbest(read_lines(path, encoding), file_name(path))


def parse_nbest(lines: Sequence[str], name: str) -> list[NBest]:
    rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if any(_FAIRSEQ_ROW.match(line) for _, line in rows[:200]):
        raise UserError(f"{name} is the log of fairseq-generate; take its D- rows' text, in order.")
    if resaved := next(filter(None, (_RESAVED_ROW.match(line) for _, line in rows[:2])), None):
        table = list(split_rows(iter(lines), resaved[1], Path(name)))
        if all(len(row.cells) > 3 and not any(row.cells[4:]) for row in table):
            rows = [(row.line, "\t".join(row.cells[:4])) for row in table]
    rows = [(number, row) for number, row in rows if row.lower().split() != _HEADER]
    parse = next((each for each in (_our_row, _moses_row) for _, r in rows[:5] if each(r)), None)
    if parse is None and rows and all(_NUMBERED.match(row) for _, row in rows[:5]):
        raise UserError(f"{name}, line {rows[0][0]}, is an n-best row whose score is no number.")
    if parse is None:
        return [[Hypothesis(line, 0.0)] for line in lines]

    ranked: dict[int, dict[int, Hypothesis]] = {}
    for number, text in rows:
        if not (row := parse(text)):
            raise UserError(f"{name}, line {number}, is not an n-best row, though others are.")
        candidates = ranked.setdefault(row.line, {})
        rank = len(candidates) if row.rank is None else row.rank
        if not 1 <= row.line <= 2 * len(rows) + 1000:
            raise UserError(
                f"{name}, line {number}, is for input line {row.line:,}, which is out of range; "
                "n-best rows count their lines from 1."
            )
        if rank in candidates:
            raise UserError(f"{name}, line {number}, repeats rank {rank} of input line {row.line}.")
        candidates[rank] = row.hypothesis
    return [
        [candidate for _, candidate in sorted(ranked.get(line, {}).items())]
        for line in range(1, max(ranked) + 1)
    ]


def _our_row(row: str) -> _Row | None:
    fields = [*row.split("\t", 3), "", "", ""]
    line, rank, score = (
        _NUMBER.fullmatch(fields[0]),
        _NUMBER.fullmatch(fields[1]),
        _score(fields[2]),
    )
    if not (line and rank) or score is None:
        return None
    return _Row(int(line[1]), int(rank[1]), Hypothesis(unquoted(fields[3]), score))


def _moses_row(row: str) -> _Row | None:
    """`line ||| text ||| features ||| score`, counted from 0. Alignments may follow."""
    first, *fields = (field.strip() for field in row.split("|||"))
    line = _NUMBER.fullmatch(first)
    if not line or len(fields) < 2 or (score := _score(fields[:3][-1])) is None:
        return None
    return _Row(int(line[1]) + 1, None, Hypothesis(fields[0], score))


def _score(text: str) -> float | None:
    """A number, also with the decimal comma or the minus sign that spreadsheets may write."""
    text = text.strip().replace(",", ".").replace("−", "-")
    return float(text) if _SCORE.fullmatch(text) else None
