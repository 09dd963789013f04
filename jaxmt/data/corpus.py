"""Parallel text in any format, as `train`, `dev` and any number of test sets."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jaxmt.config.settings import DataConfig
from jaxmt.data.holdout import held_out
from jaxmt.errors import UserError
from jaxmt.io.bitext import Bitext, Entry, open_parallel
from jaxmt.io.corpus_folder import find_sets, find_training_set, has_training_set
from jaxmt.io.formats import catalogues_in
from jaxmt.io.options import ReadOptions
from jaxmt.io.writing import write_lines


class Parallel(NamedTuple):
    """A dev or test set, in memory."""

    sources: list[str]
    references: list[list[str]]  # the lines of each reference file


@dataclass(frozen=True)
class Corpus:
    """The files of a parallel corpus, by set. Their text is read only when asked for."""

    # For each set, one file of both languages, or else its source and then its references.
    files: dict[str, list[Path]]
    config: DataConfig
    is_split: bool = False  # every set comes from the same file, or folder of catalogues

    @classmethod
    def find(cls, config: DataConfig, *, training_only: bool = False) -> "Corpus":
        """With `training_only`, a folder's other sets are ignored, and one file is not split."""
        path, languages = _located(config), (config.source, config.target)
        if path.is_dir() and (has_training_set(path, *languages) or not catalogues_in(path)):
            if training_only:
                return cls({"train": find_training_set(path, *languages)}, config)
            return cls(find_sets(path, *languages, read_options(config)), config)
        if not (path.is_file() or path.is_dir()):
            raise UserError(f"The corpus {path} is neither a folder nor a file.")
        if training_only:
            return cls({"train": [path]}, config)
        return cls({name: [path] for name in ("train", "dev", "test")}, config, is_split=True)

    @property
    def test_names(self) -> list[str]:
        return [name for name in self.files if name not in ("train", "dev")]

    def apart_from(self, others: Iterable["Corpus"]) -> "Corpus":
        """The corpus without any test set that is really another's training set."""
        taken = {path.resolve() for other in others for path in other.files["train"]}
        files = {
            name: paths
            for name, paths in self.files.items()
            if name in ("train", "dev", "test") or paths[0].resolve() not in taken
        }
        return replace(self, files=files)

    def open(self, name: str) -> Bitext:
        """A set's entries, which are read as they are asked for."""
        if not self.is_split:
            return self._open_files(name)
        entries, layout = self._open_files(name)
        if name != "train":
            return Bitext(iter(self._held_out[name]), layout)
        held = {entry for part in self._held_out.values() for entry in part}
        return Bitext((entry for entry in entries if entry not in held), layout)

    def entries(self, name: str) -> Iterator[Entry]:
        """As `open`, but a side that turns out to hold no text is refused."""
        has_source = has_target = False
        for entry in self.open(name).entries:
            has_source = has_source or bool(entry.source.strip())
            has_target = has_target or any(map(str.strip, entry.targets))
            yield entry
        if self.is_split and not has_source:
            raise UserError(f"{self.files[name][0]} has too few pairs to spare any for {name}.")
        if not (has_source and has_target):
            language = self.config.target if has_source else self.config.source
            path = self.files[name][-1 if has_source else 0]
            raise UserError(f"{path} holds no text in {language}.")

    def pairs(self, name: str) -> Iterator[tuple[str, str]]:
        """Stream a set as a (source, target) pair for each reference."""
        return ((entry.source, target) for entry in self.entries(name) for target in entry.targets)

    def read(self, name: str) -> Parallel:
        """A whole set. Where a line has fewer references than others, its first stands in."""
        entries = list(self.entries(name))
        count = max(len(entry.targets) for entry in entries)
        rows = [
            entry.targets + entry.targets[:1] * (count - len(entry.targets)) for entry in entries
        ]
        if len(self.files[name]) == 1:
            rows = [tuple(text or max(row, key=bool) for text in row) for row in rows]
        return Parallel([entry.source for entry in entries], [*map(list, zip(*rows, strict=True))])

    def write(self, name: str, folder: Path) -> None:
        """Write a dev or test set as plain files, which a folder given to `--data` may hold."""
        sources, references = self.read(name)
        write_lines(folder / f"{name}.{self.config.source}", sources)
        for number, lines in enumerate(references):
            suffix = number if len(references) > 1 else ""
            write_lines(folder / f"{name}.{self.config.target}{suffix}", lines)

    def digest(self, names: Iterable[str]) -> str:
        """Hash these sets' text as it is read, so that how and where it is saved do not count."""
        digest = hashlib.sha256()
        for name in names:
            digest.update(f"{name}\0\0".encode(errors="surrogateescape"))
            for _, source, targets in self.entries(name):
                digest.update("\0".join([source, *targets, "\n"]).encode(errors="surrogatepass"))
        return digest.hexdigest()

    def _open_files(self, name: str) -> Bitext:
        config = self.config
        return open_parallel(self.files[name], config.source, config.target, read_options(config))

    @cached_property
    def _held_out(self) -> dict[str, list[Entry]]:
        return held_out(self._open_files("train").entries)


def read_options(config: DataConfig) -> ReadOptions:
    return ReadOptions.of(config.encoding, config.columns, config.separator)


def _located(config: DataConfig) -> Path:
    kind, _, name = config.corpus.partition(":")
    if kind == "sample":
        from jaxmt.data.samples import sample_folder  # slow to import

        return sample_folder(name)
    if kind == "tfds":
        from jaxmt.data.tfds import tfds_folder

        return tfds_folder(name, config.source, config.target)
    if name.startswith("//"):
        from jaxmt.data.remote import local_copy

        return local_copy(config.corpus)
    return Path(config.corpus).expanduser()
