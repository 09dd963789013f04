"""From text files to the first batch, beside fairseq-preprocess on the same cores."""

import sys
from collections.abc import Iterator
from itertools import chain, repeat

from benchmarks.measure import Row, Setup, run
from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines
from jaxmt.runtime.cores import cores

PREPARE = """
import sys, tempfile
from jaxmt.config.loading import load_config
from jaxmt.data.batches import Batches
from jaxmt.experiments.corpus_stages import PreparedCorpus
from jaxmt.experiments.stages import Stages

_, config = load_config(sys.argv[1], ["data.corpus=.", *sys.argv[2:]])
with tempfile.TemporaryDirectory(dir=".") as workdir:
    corpus = PreparedCorpus(config.data, Stages(workdir))
    source = corpus.pipeline(config.source, is_source=True)
    pairs = corpus.pairs((source,), corpus.pipeline(config.target, is_source=False))
    next(Batches(pairs, config.train).starting_at(0))
"""
TOKENS = ["baseline:paper", "source.units=tokens", "target.units=tokens"]


def rows(setup: Setup) -> Iterator[Row]:
    files = Corpus.find(DataConfig(str(setup.data))).files

    def write(name: str, copies: int) -> int:
        for language, path in zip(("zh", "en"), files[name], strict=False):
            lines = read_lines(path)
            write_lines(setup.scratch / f"{name}.{language}", chain(*repeat(lines, copies)))
        return len(lines) * copies

    def ours(work: str, recipe: list[str]) -> Row:
        return Row(work, "s", run([sys.executable, "-c", PREPARE, *recipe], cwd=setup.scratch))

    write("dev", 1)
    pairs = write("train", 1)
    row = ours(f"Prepare {pairs:,} tokenised pairs", TOKENS)
    if venv := setup.peers.get("fairseq"):
        arguments = "-s zh -t en --trainpref train --validpref dev --destdir bin"
        arguments += f" --nwordssrc 30000 --nwordstgt 30000 --workers {cores()}"
        theirs = run([venv / "bin/fairseq-preprocess", *arguments.split()], cwd=setup.scratch)
        row = row._replace(peer="fairseq", theirs=theirs, target=1)
    yield row
    yield ours("The same, into subwords and placeholders", ["baseline:base"])
    yield ours(f"Prepare {write('train', 10):,} tokenised pairs", TOKENS)
