"""A model of OPUS-MT's shape beside transformers: 6 + 6 layers, 512 wide, 65,001 pieces, beam 6.

Its weights are random, so every output is made to have the same length.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import workloads
from benchmarks.measure import Measurement, Row, Setup, in_fresh_process, run
from benchmarks.workloads import Text
from jaxmt.config.settings import TrainConfig
from jaxmt.io.writing import write_lines
from jaxmt.runtime.devices import training_dtype
from jaxmt.store.export import export_model
from jaxmt.store.exported import ExportedModel
from jaxmt.store.huggingface.conversion import convert
from jaxmt.store.huggingface.languages import for_languages
from jaxmt.store.model import Model

_LENGTH = 24  # tokens of an output; sources and training targets have from 3/4 of that to all
_ROWS = 64  # of a training batch


def rows(setup: Setup) -> Iterator[Row]:
    if "transformers" not in setup.peers:
        return

    def peer(*arguments: object, text: Text) -> Measurement:
        for language, lines in zip(("zh", "en"), text, strict=True):
            write_lines(setup.scratch / f"text.{language}", lines)
        script = Path(__file__).parent / "scripts/transformers_peer.py"
        done = run(
            [setup.peers["transformers"] / "bin/python", "-P", script, *arguments],
            cwd=setup.scratch,
        )
        speed, *texts = done.output.out.splitlines() or [0]
        return done._replace(value=float(speed), output=texts)

    text = workloads.shuffled_text(setup.data)
    peer("make", _LENGTH, text=[lines[:20_000] for lines in text])
    model = for_languages(convert(setup.scratch / "model", "model"), "model", None)
    model = replace(model, source_limit=None)  # raw, so that both tools search the same lines
    text = _of_like_length(model, text)
    export_model(model, setup.scratch / "export", "model")
    exported = ExportedModel.load(setup.scratch / "export")
    for size, count in (32, 32 * setup.scale), (1, 3):
        part = [lines[:count] for lines in text]
        ours = in_fresh_process(workloads.search_speed, [model], part[0], size)
        theirs = peer("decode", size, text=part)
        same = sum(map(str.__eq__, ours.output, theirs.output))
        how = "a line at a time" if size == 1 else f"in batches of {size}"
        remark = f"{same} of {count} lines identical"
        yield Row(
            f"OPUS-MT's shape, decode {how}", "lines/s", ours, "transformers", theirs, 3, remark
        )
        ours = in_fresh_process(workloads.search_speed, [exported], part[0], size)
        yield Row(f"The same, exported to int8, {how}", "lines/s", ours, "transformers", theirs)

    part = [lines[: 4 * _ROWS * setup.scale] for lines in text]
    config, dtype = TrainConfig(batch_sentences=_ROWS, buckets=1), training_dtype("auto")
    ours = in_fresh_process(workloads.training_speed, model, part, config)
    theirs = peer("train", _ROWS, int(dtype == "bfloat16"), text=part)
    remark = f"both in {dtype}"
    yield Row("OPUS-MT's shape, fine-tune", "tokens/s", ours, "transformers", theirs, 1.5, remark)


def _of_like_length(model: Model, text: Text) -> Text:
    """The pairs whose sides are a little shorter than an output, so that neither tool pads much."""
    sides = (
        side.encode(lines) for side, lines in zip((*model.sources, model.target), text, strict=True)
    )
    fits = [
        all(0.75 * _LENGTH <= len(ids) <= _LENGTH for ids in pair)
        for pair in zip(*sides, strict=True)
    ]
    return [[line for line, kept in zip(lines, fits, strict=True) if kept] for lines in text]
