"""Training and decoding speed of the LSTM, beside fairseq's, on the same data and weights.

    python benchmarks/lstm.py --data DIR [--fairseq VENV] [--only train|decode|fusion]

DIR holds tokenised train.zh and train.en. VENV has fairseq 0.12.2 installed. The model is
`--arch lstm --encoder-bidirectional`: 512 everywhere and in each direction, 30,000 words a side.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from jaxmt.config.architecture import LSTMConfig
from jaxmt.config.settings import DataConfig, DecodeConfig, FusionConfig, TextConfig, TrainConfig
from jaxmt.data.corpus import Corpus
from jaxmt.data.preparation import encode_lines, usable_pairs
from jaxmt.data.sequences import Pairs
from jaxmt.inference.fairseq import import_fairseq
from jaxmt.inference.model import Model
from jaxmt.inference.translator import Translator
from jaxmt.runtime.devices import describe_devices, on_cpu, training_dtype
from jaxmt.runtime.startup import keep_freed_memory
from jaxmt.text.files import write_lines
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import EOS
from jaxmt.training.fusing import fuse
from jaxmt.training.trainer import Trainer

WORDS, BEAM, BATCH_TOKENS = 30_000, 10, 4096
LENGTH = 31  # words, which the end of the sentence brings to 32 tokens
DECODE = DecodeConfig(BEAM, max_len_a=0, max_len_b=LENGTH, print_unknown=True)

Text = list[list[str]]  # sources and targets


class Fairseq:
    """fairseq's own commands, on one small corpus."""

    def __init__(self, venv: Path, folder: Path, model: Model, text: Text) -> None:
        self.venv, self.folder = venv, folder
        folder.mkdir()
        for language, side, lines in zip(
            ("zh", "en"), (*model.sources, model.target), text, strict=True
        ):
            write_lines(folder / f"dict.{language}.txt", (f"{word} 1" for word in side.entries))
            write_lines(folder / f"text.{language}", lines)
        dictionaries = "--srcdict dict.zh.txt --tgtdict dict.en.txt"
        self._run(f"preprocess -s zh -t en {dictionaries} --trainpref text --destdir bin")

    def train(self) -> str:
        """Train for one epoch, leave checkpoint_last.pt, and give the log."""
        return self._run(
            "train bin --arch lstm --encoder-bidirectional --optimizer adam --lr 1e-3"
            f" --clip-norm 25 --max-tokens {BATCH_TOKENS} --max-epoch 1 --disable-validation"
            " --no-epoch-checkpoints --no-save-optimizer-state --log-format json --log-interval 1"
            f" --valid-subset train --save-dir . {self._device}"
        )

    def training_speed(self) -> float:
        """Target tokens a second, the first two steps aside."""
        steps = [json.loads(line) for line in re.findall(r"train_inner\W+(\{.*)", self.train())][2:]
        tokens, speeds = (np.array([float(step[key]) for step in steps]) for key in ("wpb", "wps"))
        return tokens.sum() / (tokens / speeds).sum()

    def decode(self, checkpoint: Path, batch_size: int) -> tuple[float, list[str]]:
        """Lines a second in search alone, and the translations."""
        log = self._run(
            f"generate bin --gen-subset train --path {checkpoint} --beam {BEAM} {self._device}"
            f" --batch-size {batch_size} --max-len-a 0 --max-len-b {LENGTH} --min-len {LENGTH}"
        )
        found = sorted((int(n), text) for n, text in re.findall(r"^H-(\d+)\t.*\t(.*)", log, re.M))
        return float(re.findall(r"\(([\d.]+) sentences/s", log)[0]), [text for _, text in found]

    @property
    def _device(self) -> str:
        return "--cpu" if on_cpu() else "--fp16"

    def _run(self, command: str) -> str:
        tool, *arguments = command.split()
        done = subprocess.run(
            [self.venv.resolve() / "bin" / f"fairseq-{tool}", *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode:
            raise SystemExit(done.stdout)
        return done.stdout


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def row(work: str, ours: float, peer: float | None, compiling: float, remark: str = "") -> None:
    against = f"{peer:,.1f} | {ours / peer:.2f}x" if peer else "not run | "
    print(f"| {work} | {ours:,.1f} | {against} | {compiling:.0f} | {remark} |", flush=True)


def even_lines(text: Text, count: int) -> Text:
    """Real words, cut into lines of one length."""
    sides = [" ".join(lines[: count * LENGTH]).split() for lines in text]
    return [[" ".join(words[at * LENGTH :][:LENGTH]) for at in range(count)] for words in sides]


def encode(model: Model, text: Text) -> Pairs:
    source, target = map(encode_lines, (*model.sources, model.target), text)
    return usable_pairs([source], target, DataConfig(max_length=1023))[0]


def never_ending(model: Model) -> Model:
    """An untrained model stops at random, so every output is made to run to the cap."""
    bias = np.array(model.params["output"]["bias"])
    bias[EOS] = -1e4
    output = model.params["output"] | {"bias": bias}
    return replace(model, decode=DECODE, params=model.params | {"output": output})


def time_training(name: str, model: Model, text: Text, peer: Fairseq | None) -> None:
    theirs = peer.training_speed() if peer else None
    for precision in dict.fromkeys(["float32", training_dtype("auto").name]):
        config = TrainConfig(batch_tokens=BATCH_TOKENS, precision=precision)
        started = time.perf_counter()
        trainer = Trainer(model, encode(model, text), config)
        compiling = time.perf_counter() - started
        trainer.advance(2)
        ours = trainer.advance(trainer.batches.per_epoch - 2)["tokens_per_second"]
        row(f"train, {name}, {precision} (tokens/s)", ours, theirs, compiling)


def time_search(
    models: Sequence[Model], lines: list[str], batch_size: int
) -> tuple[float, float, list[str]]:
    """Lines a second, the seconds that compiling took, and the translations."""
    search, found = partial(Translator(models).search, batch_size=batch_size), []
    first = lines[:batch_size]
    compiling = timed(lambda: search(first)) - timed(lambda: search(first))
    seconds = timed(lambda: found.extend(search(lines)))
    return len(lines) / seconds, max(compiling, 0), [one.candidates[0].text for one in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--fairseq", type=Path)
    parser.add_argument("--only", choices=["train", "decode", "fusion"])
    parser.add_argument("--scale", type=int, default=1, help="multiplies the amount of text")
    options = parser.parse_args()
    keep_freed_memory()  # as the commands do

    sources, (targets, *_) = Corpus.find(DataConfig(options.data)).read("train")
    fit = partial(Pipeline.fit, config=TextConfig("tokens", WORDS), language="", placeholders=False)
    pipelines = (fit(sources, is_source=True),), fit(targets, is_source=False)
    model = Model(LSTMConfig(), *pipelines, DECODE).initialized(seed=1)
    chosen = np.random.default_rng(0).permutation(len(sources))
    text = [[lines[at] for at in chosen[: 100_000 * options.scale]] for lines in (sources, targets)]
    real_lines = int(
        np.searchsorted(
            np.cumsum([len(line.split()) + 1 for line in text[1]]), 30_000 * options.scale
        )
    )

    print(f"On {describe_devices()}.\n")
    print("| Work | jaxmt | Peer | Ratio | Compiling (s) | |\n|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:

        def peer(name: str, text: Text) -> Fairseq | None:
            return options.fairseq and Fairseq(options.fairseq, Path(scratch, name), model, text)

        if options.only in (None, "train"):
            for name, lines in [
                ("32-token lines", even_lines(text, 768 * options.scale)),
                ("the corpus's lines", [side[:real_lines] for side in text]),
            ]:
                time_training(name, model, lines, peer(name, lines))

        if options.only in (None, "decode"):
            checkpoint, same_weights = Path(scratch, "weights", "checkpoint_last.pt"), model
            if trained := peer("weights", even_lines(text, 8)):
                trained.train()
                dictionaries = (trained.folder / f"dict.{side}.txt" for side in ("zh", "en"))
                same_weights = import_fairseq(checkpoint, *dictionaries)
            for batch_size, count in (64, 128), (1, 24):
                lines = even_lines(text, count * options.scale)
                ours, compiling, found = time_search(
                    [never_ending(same_weights)], lines[0], batch_size
                )
                theirs, remark = None, ""
                if fairseq := peer(f"batch {batch_size}", lines):
                    theirs, expected = fairseq.decode(checkpoint, batch_size)
                    remark = (
                        f"{sum(map(str.__eq__, found, expected))} of {len(found)} lines identical"
                    )
                row(f"decode, batches of {batch_size} (lines/s)", ours, theirs, compiling, remark)

    if options.only in (None, "fusion"):
        lines, pair = even_lines(text, 64 * options.scale), [model, model.initialized(seed=2)]
        fused = fuse(pair, FusionConfig(start="random"), encode(model, lines))
        ensemble = time_search([*map(never_ending, pair)], lines[0], 64)[0]
        ours, compiling, _ = time_search([never_ending(fused)], lines[0], 64)
        row("decode, N-N concat (lines/s)", ours, ensemble, compiling, "the peer is our ensemble")


if __name__ == "__main__":
    main()
