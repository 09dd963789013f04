"""The server under concurrent clients, beside the same lines translated as a file.

python benchmarks/serving.py MODEL --source test.zh [--clients 32] [--lines-a-request 1 8]
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from statistics import quantiles

import jaxmt
from jaxmt.runtime.startup import keep_freed_memory


async def load(port: int, requests: list[list[str]], clients: int) -> tuple[list[str], list[float]]:
    """Each client asks again when it has an answer. Plain sockets leave the CPU to the server."""
    waiting, answers, waits = iter(enumerate(requests)), {}, []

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
            waits.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return [text for number in range(len(requests)) for text in answers[number]], waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--source", required=True)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--lines-a-request", type=int, nargs="+", default=[1, 8])
    options = parser.parse_args()

    keep_freed_memory()
    lines, model = jaxmt.read_lines(options.source), jaxmt.load_translator(options.model)
    expected, start = model.translate(lines), time.perf_counter()
    model.search(lines)
    as_file = len(lines) / (time.perf_counter() - start)
    print(f"As a file, once loaded and compiled: {as_file:.0f} lines/s")

    command = [sys.executable, "-m", "jaxmt.main", "serve", options.model, "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = (re.search(r"http://.*:(\d+)", line) for line in server.stderr or [])
            port = int(next(filter(None, said))[1])
            print(f"The server started in {time.perf_counter() - start:.1f} s")
            for size in options.lines_a_request:
                requests = [lines[at : at + size] for at in range(0, len(lines), size)]
                start = time.perf_counter()
                texts, waits = asyncio.run(load(port, requests, options.clients))
                speed, cuts = len(lines) / (time.perf_counter() - start), quantiles(waits, n=100)
                differing = sum(got != want for got, want in zip(texts, expected, strict=True))
                print(
                    f"{options.clients} clients, {size} a request: {speed:.0f} lines/s "
                    f"({speed / as_file:.0%}); median {cuts[49] * 1000:.0f} ms, 99th percentile "
                    f"{cuts[98] * 1000:.0f} ms; {differing} of {len(lines):,} lines differ"
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
