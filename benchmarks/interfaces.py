"""A trained model through the command, Python and HTTP, on one line and on files."""

import asyncio
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import quantiles

import jaxmt
from benchmarks.measure import JAXMT, Measurement, Row, Setup, in_fresh_process, run, timed
from jaxmt.io.files import write_lines
from jaxmt.metrics.scores import bleu

CLIENTS = 32


async def load_test(port: int, requests: list[list[str]]) -> tuple[list[str], list[float]]:
    """Send the requests from concurrent clients. Plain sockets leave the CPU to the server."""
    waiting, answers, latencies = iter(enumerate(requests)), {}, []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, lines in waiting:
            body, start = json.dumps({"lines": lines}).encode(), time.perf_counter()
            writer.write(
                b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            [size] = re.findall(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            results = json.loads(await reader.readexactly(int(size)))["results"]
            answers[number] = [each["text"] for each in results]
            latencies.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return [text for number in range(len(requests)) for text in answers[number]], latencies


def median_of_three(measure: Callable[[], Measurement]) -> Measurement:
    return sorted((measure() for _ in range(3)), key=lambda each: each.value)[1]


def through_python(model: Path, method: str, calls: list[tuple[list[str], ...]]) -> Measurement:
    """Lines a second, on the second pass."""
    work = getattr(jaxmt.load_translator(model), method)
    _, again = (timed(lambda: [x for call in calls for x in work(*call)]) for _ in range(2))
    return again._replace(value=len(again.output) / again.value)


def served(model: Path, lines: list[str], as_file: Measurement) -> Iterator[Row]:
    command, started = [JAXMT, "serve", model, "--port", "0"], time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = (re.search(r"http://.*:(\d+)", line) for line in server.stderr or [])
            port = int(next(filter(None, said))[1])
            yield Row("HTTP, a first start", "s", Measurement(time.perf_counter() - started))
            for size in 1, 8:
                requests = [lines[at : at + size] for at in range(0, len(lines), size)]
                done = timed(partial(asyncio.run, load_test(port, requests)))
                (texts, latencies), speed = done.output, Measurement(len(lines) / done.value)
                cuts, same = (
                    quantiles(latencies, n=100),
                    sum(map(str.__eq__, texts, as_file.output)),
                )
                remark = (
                    f"Median latency {cuts[49]:.2f} s, 99th percentile {cuts[98]:.2f} s; "
                    f"{same:,} of {len(lines):,} lines identical"
                )
                work = f"HTTP, {CLIENTS} clients, {size} a request"
                yield Row(work, "lines/s", speed, remark=remark)
        finally:
            server.terminate()


def rows(setup: Setup) -> Iterator[Row]:
    os.environ["XDG_CACHE_HOME"] = str(setup.scratch / "cache")  # so that every run starts cold
    if not (model := setup.model):
        options = ["--data", setup.data, "--workdir", setup.scratch]
        command = [JAXMT, "run", "--config", "nn_concat", *options]
        yield Row("Command, the default run", "s", run(command, XDG_CACHE_HOME=str(setup.scratch)))
        model = setup.scratch / "nn_concat"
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
    yield from served(model, lines, as_file)
