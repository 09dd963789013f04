"""Text in one language, for a model to translate."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from jaxmt.errors import UserError
from jaxmt.io.files import iter_lines, plain_suffix
from jaxmt.io.formats import TEXT, format_of
from jaxmt.text.script import is_chinese

_CHECKED_LINES = 1000


@dataclass(frozen=True)
class Monolingual:
    """Plain files with a sentence on each line."""

    paths: tuple[Path, ...]
    encoding: str | None = None

    def lines(self) -> Iterator[str]:
        for path in self.paths:
            yield from filter(None, map(str.strip, iter_lines(path, self.encoding)))

    def check(self, language: str, *, chinese: bool) -> None:
        """Read all the text now, and refuse what is not sentences of this language."""
        for path in self.paths:
            if not path.is_file():
                raise UserError(f"The monolingual text {path} is not a file.")
            kind = format_of(path, self.encoding)
            lines = Monolingual((path,), self.encoding).lines()
            head = list(islice(lines, _CHECKED_LINES)) if kind == TEXT else []
            if plain_suffix(path) == ".csv" or 2 * sum("\t" in line for line in head) > len(head):
                kind = "a table"
            if kind != TEXT:
                raise UserError(f"{path} is {kind}; monolingual text has a sentence on each line.")
            if not head or is_chinese(head) != chinese:
                raise UserError(f"{path} holds no text in {language}, as it must.")
            for _ in lines:
                pass
