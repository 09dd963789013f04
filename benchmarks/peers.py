"""The other toolkits, through their own commands. None is a dependency of jaxmt."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import Measurement, run
from benchmarks.workloads import LENGTH, Text
from jaxmt.io.writing import write_lines
from jaxmt.runtime.cores import cores
from jaxmt.runtime.devices import on_cpu
from jaxmt.store.fairseq import import_fairseq
from jaxmt.store.model import Model

_CTRANSLATE2 = """
import json, sys, time, ctranslate2
length, beam, batch_size, threads = map(int, sys.argv[2:])
translator = ctranslate2.Translator(sys.argv[1], "auto", intra_threads=threads)
lines = [line.split() for line in open("text.zh", encoding="utf-8")]
limits = {"min_decoding_length": length, "max_decoding_length": length + 1}
translator.translate_batch(lines[:1], beam_size=beam, **limits)
started = time.perf_counter()
translator.translate_batch(lines, beam_size=beam, max_batch_size=batch_size, **limits)
print(len(lines) / (time.perf_counter() - started))
"""

_MARIAN = """
import sys, time, pymarian
beam, batch_size, threads = map(int, sys.argv[2:])
options = {"beam_size": beam, "mini_batch": -(-batch_size // threads), "cpu_threads": threads}
translator = pymarian.Translator(
    models=sys.argv[1], vocabs=["words.zh", "words.en"], max_length_factor=1, quiet=True, **options
)
lines = open("text.zh", encoding="utf-8").read().splitlines()
translator.translate(lines[:1])
started = time.perf_counter()
for at in range(0, len(lines), batch_size):
    translator.translate(lines[at : at + batch_size])
print(len(lines) / (time.perf_counter() - started))
"""


class Fairseq:
    """fairseq 0.12.2 on one corpus, from its own environment or a folder for PYTHONPATH."""

    SAVING = "--no-epoch-checkpoints --no-save-optimizer-state --save-dir ."

    def __init__(
        self,
        venv: Path,
        folder: Path,
        architecture: str,
        model: Model,
        text: Text,
        batch_tokens: int,
    ) -> None:
        self._venv, self.folder, self._architecture = venv, folder, architecture
        self._batch_tokens, self.checkpoint = batch_tokens, folder / "checkpoint_last.pt"
        self._device = "--cpu" if on_cpu() else "--fp16"
        folder.mkdir()
        sides = zip(("zh", "en"), (*model.sources, model.target), text, strict=True)
        for language, side, lines in sides:
            write_lines(folder / f"dict.{language}.txt", (f"{word} 1" for word in side.entries))
            write_lines(folder / f"text.{language}", lines)
        dictionaries = "--srcdict dict.zh.txt --tgtdict dict.en.txt"
        workers = 1 + min(cores() - 1, len(text[0]) // 50_000)
        self.prepared = self._run(
            f"preprocess -s zh -t en {dictionaries} --trainpref text --destdir bin"
            f" --workers {workers}"
        )

    def train(self, options: str = "--no-save") -> Measurement:
        """One epoch's target tokens a second, the first two steps aside."""
        done = self._run(
            f"train bin --arch {self._architecture} --optimizer adam --lr 1e-3 --clip-norm 25"
            f" --max-tokens {self._batch_tokens} --max-epoch 1 --disable-validation"
            f" --valid-subset train --log-format json --log-interval 1 {options} {self._device}"
        )
        steps = [*map(json.loads, re.findall(r"train_inner\W+(\{.*)", "".join(done.output)))][2:]
        tokens, speeds = (np.array([float(step[key]) for step in steps]) for key in ("wpb", "wps"))
        return done._replace(value=tokens.sum() / (tokens / speeds).sum() if steps else 0)

    def weights(self, rate: float = 1e-6) -> tuple[Path, Model]:
        """A checkpoint of one epoch, which by default has barely trained, and the same imported."""
        self.train(f"{self.SAVING} --lr {rate}")
        dictionaries = (self.folder / f"dict.{side}.txt" for side in ("zh", "en"))
        return self.checkpoint, import_fairseq(self.checkpoint, *dictionaries)

    def generate(
        self, checkpoint: Path, beam: int, batch_size: int, limits: str = ""
    ) -> tuple[Measurement, Measurement]:
        """Lines a second in search alone, with the translations, and the command's seconds."""
        done = self._run(
            f"generate bin --gen-subset train --path {checkpoint} --beam {beam} {self._device}"
            f" --batch-size {batch_size} {limits}"
        )
        log = "".join(done.output)
        found = sorted((int(n), text) for n, text in re.findall(r"^H-(\d+)\t.*\t(.*)", log, re.M))
        speed = float(re.findall(r"\(([\d.]+) sentences/s", log)[0])
        return done._replace(value=speed, output=[text for _, text in found]), done

    def _run(self, command: str) -> Measurement:
        tool, *arguments = command.split()
        if (program := self._venv / "bin" / f"fairseq-{tool}").exists():
            return run([program, *arguments], cwd=self.folder)
        path = os.pathsep.join(filter(None, [str(self._venv), os.environ.get("PYTHONPATH")]))
        module = [sys.executable, "-m", f"fairseq_cli.{tool}"]
        return run([*module, *arguments], cwd=self.folder, PYTHONPATH=path)


def ctranslate2(
    venv: Path, fairseq: Fairseq, checkpoint: Path, beam: int, batch: int
) -> Measurement:
    """Lines a second on fairseq's text and weights, in float32. It needs fairseq to convert."""
    if not (model := checkpoint.with_name("converted")).exists():
        arguments = ["--model_path", checkpoint, "--data_dir", "bin", "--output_dir", model]
        converter = [venv / "bin/ct2-fairseq-converter", *arguments, "--unsafe_deserialization"]
        run(converter, cwd=fairseq.folder)
    command = [venv / "bin/python", "-c", _CTRANSLATE2, model, LENGTH, beam, batch, cores()]
    done = run(command, cwd=fairseq.folder)
    return done._replace(value=float(done.output.out))


def marian(
    venv: Path, folder: Path, model: Model, text: Text, beam: int, batch: int
) -> Measurement:
    """Lines a second on a CPU, of its own LSTM of the same widths, which is somewhat larger."""
    folder.mkdir(exist_ok=True)
    for language, side, lines in zip(
        ("zh", "en"), (*model.sources, model.target), text, strict=True
    ):
        write_lines(folder / f"words.{language}", ["</s>", "<unk>", *side.entries])
        write_lines(folder / f"text.{language}", lines)
    if not (folder / "model.npz").exists():
        options = (
            "--type s2s --enc-cell lstm --dec-cell lstm --dim-emb 512 --dim-rnn 512 --cpu-threads 1"
            " -t text.zh text.en -v words.zh words.en --mini-batch 1 --after 1u --shuffle none"
        )
        run([venv / "bin/pymarian", *options.split()], cwd=folder)
    done = run([venv / "bin/python", "-c", _MARIAN, "model.npz", beam, batch, cores()], cwd=folder)
    return done._replace(value=float(done.output.out))
