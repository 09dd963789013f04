"""What a user may tell a reader, so that it need not guess."""

from collections.abc import Sequence
from dataclasses import dataclass

from jaxmt.errors import UserError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """The values of `--encoding`, `--columns` and `--separator`. Any that is unset is guessed."""

    encoding: str | None = None
    columns: tuple[str, ...] = ()  # numbers from 1, or headings: the source's, then the targets'
    separator: str | None = None

    @classmethod
    def of(
        cls,
        encoding: str | None = None,
        columns: str | Sequence[str | int] | None = None,
        separator: str | None = None,
    ) -> "ReadOptions":
        """From the values as users write them, such as `"2,4"` and `"tab"`."""
        listed = columns.split(",") if columns and isinstance(columns, str) else columns or ()
        names = tuple(str(each).strip() for each in listed)
        if len(names) == 1 or not all(names) or len(set(names)) < len(names):
            raise UserError(
                "--columns takes the source's column and then the target's, by number or by "
                f"heading, such as 2,4; not {columns!r}."
            )
        if separator and not {'"', "\n", "\r"}.isdisjoint(separator):
            raise UserError("--separator cannot be a quotation mark or a line break.")
        return cls(encoding, names, _SEPARATOR_NAMES.get(separator or "", separator or None))


GUESS = ReadOptions()
