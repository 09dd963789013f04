"""The server under load, beside the same lines translated as one file."""

import asyncio
import json
import re
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice, takewhile
from statistics import median

import jaxmt
from benchmarks.interfaces import default_run, server
from benchmarks.measure import Measurement, Row, Setup, timed
from jaxmt.runtime.memory import keep_freed_memory
from jaxmt.serve.messages import MAX_CHARACTERS, MAX_LINES

CLIENTS = 32


class LoadTest:
    """Clients that each ask again when answered. Plain sockets leave the CPU to the server."""

    def __init__(self, port: int) -> None:
        self._port = port
        self.lines: list[str] = []
        self.texts: list[str] = []
        self.latencies: list[float] = []  # of the small requests

    async def run(self, small: Iterable[list[str]], large: list[str] | None) -> None:
        """Send the small requests: all of them, or as many as fit beside a large one."""
        requests, tasks = iter(small), []
        if large:
            tasks.append(asyncio.create_task(self._client([large], [])))
            requests = takewhile(lambda _: not tasks[0].done(), cycle(small))
        await asyncio.gather(
            *tasks, *(self._client(requests, self.latencies) for _ in range(CLIENTS))
        )

    async def _client(self, requests: Iterable[list[str]], latencies: list[float]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        for lines in requests:
            body, start = json.dumps({"lines": lines}).encode(), time.perf_counter()
            writer.write(
                b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            [size] = re.findall(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            results = json.loads(await reader.readexactly(int(size)))["results"]
            latencies.append(time.perf_counter() - start)
            self.lines += lines
            self.texts += [each["text"] for each in results]
        writer.close()


def rows(setup: Setup) -> Iterator[Row]:
    keep_freed_memory()  # as the commands do
    folder = setup.model or default_run(setup).output
    model, lines = jaxmt.load_translator(folder), jaxmt.read_lines(setup.data / "test.zh")
    text = "".join(islice(cycle("".join(lines)), MAX_CHARACTERS))
    width = MAX_CHARACTERS // MAX_LINES
    at_the_limit = [text[at : at + width] for at in range(0, len(text), width)]
    cases = {
        "a line a request, beside one at the size limit": (1, at_the_limit),
        "a line a request, beside one line at the size limit": (1, [text]),
        "a line a request": (1, None),
        "eight lines a request": (8, None),
    }
    with server(folder) as port:
        for name, (size, large) in cases.items():
            small, test = (
                [lines[at : at + size] for at in range(0, len(lines), size)],
                LoadTest(port),
            )
            served = timed(lambda: asyncio.run(test.run(small, large)))  # noqa: B023
            # The first pass compiles.
            _, as_file = (timed(lambda: model.search(test.lines)) for _ in range(2))  # noqa: B023
            texts = (each.candidates[0].text for each in as_file.output)
            same = sum(map(str.__eq__, texts, test.texts))
            remark = (
                f"Median latency {median(test.latencies):.2f} s, "
                f"longest {max(test.latencies):.2f} s; "
                f"{same:,} of {len(test.lines):,} lines identical"
            )
            characters = sum(map(len, test.lines))
            ours, theirs = (Measurement(characters / each.value) for each in (served, as_file))
            yield Row(
                f"{CLIENTS} clients, {name}", "characters/s", ours, "a file", theirs, 0.8, remark
            )
