"""A folder of parallel text: `train`, `dev` and any number of test sets."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jaxmt.config.settings import DataConfig
from jaxmt.data.samples import sample_folder
from jaxmt.errors import UserError
from jaxmt.text.files import read_aligned


class Parallel(NamedTuple):
    sources: list[str]
    references: list[list[str]]  # the lines of each reference file


@dataclass(frozen=True)
class Corpus:
    files: dict[str, list[Path]]  # for each set, its source and then its references
    encoding: str | None = None

    @classmethod
    def find(cls, config: DataConfig) -> "Corpus":
        kind, _, name = config.corpus.partition(":")
        folder = sample_folder(name) if kind == "sample" else Path(config.corpus).expanduser()
        if not folder.is_dir():
            raise UserError(f"The corpus {folder} is not a folder.")
        sources, targets = (_sides(folder, side) for side in (config.source, config.target))
        names = ["train", "dev", *sorted((sources.keys() | targets.keys()) - {"train", "dev"})]
        for name in names:
            for language, found in (config.source, sources), (config.target, targets):
                if name not in found:
                    raise UserError(f"{folder / name}.{language} is missing (plain, .gz or .xz).")
        # Read in the other direction, a set with several references has several sources.
        files = {name: [sources[name][0], *targets[name]] for name in names}
        return cls(files, config.encoding)

    @property
    def test_names(self) -> list[str]:
        return [name for name in self.files if name not in ("train", "dev")]

    def read(self, name: str) -> Parallel:
        sources, *references = read_aligned(self.files[name], self.encoding)
        if not any(line.strip() for line in sources):
            raise UserError(f"{self.files[name][0]} holds no text.")
        return Parallel(sources, references)

    def pairs(self, name: str) -> Iterator[tuple[str, str]]:
        sources, references = self.read(name)
        for source, *targets in zip(sources, *references, strict=True):
            yield from ((source, target) for target in targets)

    def digest(self, names: Iterable[str]) -> str:
        """Changes when any byte of these sets does, wherever they lie."""
        digest = hashlib.sha256(str(self.encoding).encode())
        for name in names:
            digest.update(name.encode(errors="surrogateescape"))
            for path in self.files[name]:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def _sides(folder: Path, language: str) -> dict[str, list[Path]]:
    """The files in one language of each set: `test.en`, or `test.en0`, `test.en1` and so on."""
    pattern = re.compile(rf"([^.].*)\.{re.escape(language)}(\d*)(?:\.gz|\.xz)?")
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if match := pattern.fullmatch(path.name):
            name, number = "dev" if match[1] == "valid" else match[1], match[2]
            if number in found[name]:
                raise UserError(f"{found[name][number]} and {path} name the same set; keep one.")
            found[name][number] = path
    return {name: list(paths.values()) for name, paths in found.items()}
