"""The one rule for matching files line for line.

Two files match if they have as many lines, or if their text ends on the same line. Editors add and
drop blank lines at the end of a file, where they shift no other line.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple, TypeVar

from jaxmt.errors import UserError
from jaxmt.io.files import iter_chunks
from jaxmt.io.formats import require_lines

Line = TypeVar("Line")


class Length(NamedTuple):
    lines: int
    last_text: int  # the number of the last line that is not blank

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Length":
        return cls(
            len(lines), next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0)
        )

    def matches(self, other: "Length") -> bool:
        return self.lines == other.lines or self.last_text == other.last_text


def common_length(lengths: Mapping[Any, Length]) -> int:
    """The number of lines that most of the named files have. One that does not match is refused."""
    usual = mode(sorted(length.lines for length in lengths.values()))
    models = [name for name, length in lengths.items() if length.lines == usual]
    for name, length in lengths.items():
        if not any(length.matches(lengths[model]) for model in models):
            one, other = (each for each in lengths if each in (models[0], name))
            raise mismatch(one, lengths[one].lines, other, lengths[other].lines)
    return usual


def check_line_counts(counts: Mapping[Any, int]) -> None:
    """Refuse named lists of unequal lengths. No editor has touched them, so every line counts."""
    common_length({name: Length(count, count) for name, count in counts.items()})


def mismatch(
    model: object, expected: int, name: object, found: int, unit: str = "lines"
) -> UserError:
    cause = " (a carriage return, CR, does not end a line)" if 1 in (expected, found) else ""
    return UserError(
        f"{model} has {expected:,} {unit} but {name} has {found:,}; "
        f"they must match line for line{cause}."
    )


def resized(lines: Sequence[Line], length: int, blank: Line) -> list[Line]:
    return [*lines[:length], *[blank] * (length - len(lines))]


def iter_aligned(paths: Sequence[Path], encoding: str | None = None) -> Iterator[tuple[str, ...]]:
    """A line of each file at a time, in little memory. A mismatch shows only at the end."""
    lengths = dict.fromkeys(paths, Length(0, 0))

    def lines(path: Path) -> Iterator[str]:
        require_lines(path, encoding)
        count = last_text = 0
        for chunk in iter_chunks(path, encoding):
            if last := Length.of(chunk).last_text:
                last_text = count + last
            count += len(chunk)
            yield from chunk
        lengths[path] = Length(count, last_text)

    for row in zip_longest(*map(lines, paths)):
        if None not in row:
            yield row
        elif any(line and line.strip() for line in row):
            yield tuple(line or "" for line in row)
    common_length(lengths)
