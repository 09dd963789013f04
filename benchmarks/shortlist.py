"""What a shortlist and bfloat16 give and cost a trained model, on its corpus's test set."""

from collections.abc import Iterator
from dataclasses import replace

import jaxmt
from benchmarks import workloads
from benchmarks.measure import JAXMT, Measurement, Row, Setup, in_fresh_process, run
from jaxmt.config.settings import Precision
from jaxmt.metrics.scores import bleu
from jaxmt.store.checkpoints import load_model
from jaxmt.store.model import Model

_WORDS = ("units=tokens", "vocabulary_size=30000")


def rows(setup: Setup) -> Iterator[Row]:
    if not (folder := setup.model):
        settings = [f"--set={side}.{each}" for side in ("source", "target") for each in _WORDS]
        places = ["--data", setup.data, "--workdir", setup.scratch]
        run([JAXMT, "run", "--config", "baseline", *places, *settings])
        folder = setup.scratch / "baseline"
    exact = replace(load_model(folder), shortlist=None)
    short = workloads.with_shortlist(exact, workloads.shuffled_text(setup.data))
    lines, references = (jaxmt.read_lines(setup.data / f"test.{side}") for side in ("zh", "en"))

    def speed(model: Model, precision: Precision) -> Measurement:
        arguments = [model], lines, None, len(lines), precision
        return in_fresh_process(workloads.search_speed, *arguments)

    theirs, size = speed(exact, "float32"), f"{len(exact.target.vocabulary):,} target tokens"
    for work, ours in (
        ("shortlist", speed(short, "float32")),
        ("bfloat16", speed(exact, "bfloat16")),
    ):
        row = Row(f"{size}, {work}", "lines/s", ours, "exact", theirs).with_identical_lines()
        scores = (bleu(each.output, [references], lowercase=True) for each in (ours, theirs))
        yield row._replace(remark="BLEU {:.2f} against {:.2f}; ".format(*scores) + row.remark)
