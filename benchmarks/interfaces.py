"""A trained model through the command and Python, on one line and on files."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jaxmt
from benchmarks.measure import JAXMT, Measurement, Row, Setup, in_fresh_process, run, timed
from jaxmt.io.writing import write_lines
from jaxmt.metrics.scores import bleu


def median_of_three(measure: Callable[[], Measurement]) -> Measurement:
    return sorted((measure() for _ in range(3)), key=lambda each: each.value)[1]


def through_python(model: Path, method: str, calls: list[tuple[list[str], ...]]) -> Measurement:
    """Lines a second, on the second pass."""
    work = getattr(jaxmt.load_translator(model), method)
    _, again = (timed(lambda: [x for call in calls for x in work(*call)]) for _ in range(2))
    return again._replace(value=len(again.output) / again.value)


@contextmanager
def server(model: Path) -> Iterator[int]:
    """`jaxmt serve` on a free port, which is given once it is ready."""
    command = [JAXMT, "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = (re.search(r"http://.*:(\d+)", line) for line in process.stderr or [])
            yield int(next(filter(None, said))[1])
        finally:
            process.terminate()


def default_run(setup: Setup) -> Measurement:
    """Train the model for a suite that was given none, as briefly as `make run`.

    The output is its folder.
    """
    command = [JAXMT, "run", "--config", "nn_concat", "--data", setup.data, "--set", "budget=none"]
    done = run([*command, "--workdir", setup.scratch], XDG_CACHE_HOME=str(setup.scratch))
    return done._replace(output=setup.scratch / "nn_concat")


def rows(setup: Setup) -> Iterator[Row]:
    os.environ["XDG_CACHE_HOME"] = str(setup.scratch / "cache")  # so that every run starts cold
    if not (model := setup.model):
        yield Row("Command, the default run", "s", trained := default_run(setup))
        model = trained.output
    source, target = (setup.data / f"test.{language}" for language in ("zh", "en"))
    lines, references = jaxmt.read_lines(source), jaxmt.read_lines(target)

    def translate(text: list[str]) -> Measurement:
        write_lines(path := setup.scratch / "input", text)
        return run([JAXMT, "translate", model, "-i", path])

    yield Row("Command, `--help`", "s", median_of_three(lambda: run([JAXMT, "--help"])))
    yield Row("Command, translate a line, empty cache", "s", translate(lines[:1]))
    yield Row("Command, translate a line", "s", median_of_three(lambda: translate(lines[:1])))

    as_file = in_fresh_process(through_python, model, "translate", [(lines,)])
    remark = f"Uncased BLEU {bleu(as_file.output, [references], lowercase=True):.2f}"
    yield Row(f"Python, translate {len(lines):,} lines", "lines/s", as_file, remark=remark)
    singly = in_fresh_process(through_python, model, "translate", [([x],) for x in lines[:200]])
    yield Row("Python, translate a line at a time", "lines/s", singly)
    scored = in_fresh_process(through_python, model, "score", [(lines, references)])
    yield Row(f"Python, score {len(lines):,} pairs", "lines/s", scored)

    yield Row(f"Command, translate {len(lines):,} lines", "s", translate(lines))
    with_long = [*lines, re.sub(r"\W", "", "".join(lines))[:5000]]
    translate(with_long)
    yield Row("The same, and 5,000 characters on one line", "s", translate(with_long))
    scoring = [JAXMT, "score", model, "--source", source, "--target", target]
    yield Row(f"Command, score {len(lines):,} pairs", "s", run(scoring))
    started = time.perf_counter()
    with server(model):
        yield Row("HTTP, a first start", "s", Measurement(time.perf_counter() - started))
