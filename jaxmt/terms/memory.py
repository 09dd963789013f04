"""A translation memory, whose exact matches are given in place of a model's translations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from unicodedata import normalize

from jaxmt.errors import UserError
from jaxmt.io.bitext import open_bitext
from jaxmt.io.options import GUESS, ReadOptions
from jaxmt.io.tables import one_line


class Memory:
    """Lines with their approved translations. Only white space may differ in a match.

    Of a line's several translations the commonest wins, and then the first.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for source, target in pairs:
            if not (isinstance(source, str) and isinstance(target, str)):
                raise UserError("A translation memory maps strings to strings.")
            if source.strip() and target.strip():
                found[_key(source)][target.strip()] += 1
        self._translations = {key: counts.most_common(1)[0][0] for key, counts in found.items()}

    @classmethod
    def of(
        cls, given: "MemoryLike", source: str, target: str, options: ReadOptions = GUESS
    ) -> "Memory":
        """From a mapping, a file of both languages, or a folder of localisation files."""
        if isinstance(given, Memory):
            return given
        if isinstance(given, Mapping):
            return cls(given.items())
        bitext = open_bitext(Path(given).expanduser(), source, target, options, keep_breaks=True)
        return cls((entry.source, entry.targets[0]) for entry in bitext.entries)

    def get(self, line: str) -> str | None:
        """The line's translation, inside the line's own leading and trailing white space."""
        if not (translation := self._translations and self._translations.get(_key(line))):
            return None
        before, body, after = line.partition(line.strip())
        return before + (translation if "\n" in body else one_line(translation)) + after


MemoryLike = Memory | Mapping[str, str] | str | PathLike[str]


def _key(text: str) -> str:
    return normalize("NFC", " ".join(text.split()))
