"""Time and memory to prepare a corpus, beside fairseq-preprocess on the same cores.

    python benchmarks/preparation.py --data DIR [--fairseq VENV] [--copies 10]

DIR holds tokenised train.zh, train.en, dev.zh and dev.en. Each row is a fresh process, start-up
included, and its memory is the peak of all its workers together.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

import psutil

from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.text.files import iter_lines, write_lines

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
RECIPES = {
    "jaxmt, 30,000 tokens a side": ["baseline:paper", "source.units=tokens", "target.units=tokens"],
    "jaxmt, subwords and placeholders": ["baseline:base"],
}


def row(name: str, command: list[str], folder: Path) -> None:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"{name} failed.")
    print(f"| {name} | {time.perf_counter() - started:.0f} | {peak / 1e9:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--fairseq", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="of the training text")
    parser.add_argument("--only", default="", help="a word of the one row to run")
    options = parser.parse_args()

    print("| Tool | Seconds | Memory (GB) |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), Corpus.find(DataConfig(options.data)).files
        for name, copies in ("train", options.copies), ("dev", 1):
            for language, path in zip(("zh", "en"), files[name], strict=False):
                lines = chain.from_iterable(repeat(list(iter_lines(path)), copies))
                write_lines(folder / f"{name}.{language}", lines)
        commands = {name: [sys.executable, "-c", PREPARE, *how] for name, how in RECIPES.items()}
        if options.fairseq:
            arguments = "-s zh -t en --trainpref train --validpref dev --destdir bin"
            commands["fairseq-preprocess, 30,000 tokens a side"] = [
                str(options.fairseq.resolve() / "bin/fairseq-preprocess"),
                *f"{arguments} --nwordssrc 30000 --nwordstgt 30000".split(),
                f"--workers={os.cpu_count()}",
            ]
        for name, command in commands.items():
            if options.only in name:
                row(name, command, folder)


if __name__ == "__main__":
    main()
