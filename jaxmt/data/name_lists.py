"""A corpus of names as train, dev and test: from a folder of the three, or one file to split."""

from dataclasses import dataclass, replace
from pathlib import Path

from jaxmt.config.settings import DataConfig
from jaxmt.console import notice
from jaxmt.data.corpus import Corpus, read_options
from jaxmt.data.holdout import held_out
from jaxmt.errors import UserError
from jaxmt.io.bitext import Entry
from jaxmt.io.name_lists import read_name_pairs
from jaxmt.io.writing import write_lines
from jaxmt.text.names import Pair, name_key
from jaxmt.text.script import means_chinese


@dataclass(frozen=True)
class NameLists:
    train: list[Pair]
    dev: list[Pair]
    tests: dict[str, list[Pair]]
    listed: list[Pair]  # for the saved model to look up: the training list before any split
    split_languages: tuple[str, ...] = ()  # source and target, if the sets were cut from one file

    def write_split(self, folder: Path) -> None:
        """Write dev and test as text, if they were cut from one file and so lie nowhere else."""
        for side, language in enumerate(self.split_languages):
            folder.mkdir(exist_ok=True)
            for name, pairs in ({"dev": self.dev} | self.tests).items():
                write_lines(folder / f"{name}.{language}", (pair[side] for pair in pairs))


def read_lists(config: DataConfig) -> NameLists:
    if means_chinese(config.source) == means_chinese(config.target):
        raise UserError("One of data.source and data.target must be zh, and the other not.")
    corpus = Corpus.find(config)

    def read(name: str) -> list[Pair]:
        return read_name_pairs(
            corpus.files[name], config.source, config.target, read_options(config)
        )

    train = read("train")
    if corpus.is_split:
        lists = _split(train, corpus.files["train"][0])
        return replace(lists, split_languages=(config.source, config.target))
    tests = {name: read(name) for name in corpus.test_names or ["dev"]}
    return NameLists(train, read("dev"), tests, train)


def _split(pairs: list[Pair], path: Path) -> NameLists:
    """Hold out dev and test. A name goes to one set, with all its spellings and answers."""
    rows = (Entry(i, name_key(name), (answer,)) for i, (name, answer) in enumerate(pairs))
    dev, test = ([row.line for row in each] for each in held_out(rows).values())
    held = {*dev, *test}
    if not (dev and test) or len(held) == len(pairs):
        raise UserError(f"{path} has too few names to spare any for dev and test.")
    notice(
        f"Of {len(pairs):,} pairs, {len(dev):,} are held out for dev and {len(test):,} for test."
    )
    train = [pair for index, pair in enumerate(pairs) if index not in held]
    return NameLists(train, [pairs[i] for i in dev], {"test": [pairs[i] for i in test]}, pairs)
