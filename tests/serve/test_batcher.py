import asyncio
import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

import jaxmt
from jaxmt.errors import UserError
from jaxmt.serve import batcher
from jaxmt.serve.messages import TranslationRequest
from jaxmt.serve.model import ServedModel
from tests.conftest import ROOT
from tests.serve.stand_in import UpperCase, serving, wait_until

AT_THE_LIMIT = [f"{number:04} " * 20 for number in range(1000)]


def at_once(model, requests):
    async def submit_all():
        shared = batcher.Batcher(ServedModel.of(model, {}))
        return await asyncio.gather(*map(shared.submit, requests), return_exceptions=True)

    return asyncio.run(submit_all())


def sent(port, lines, missing=0):
    """A connection on which a request, but for its last few bytes, has been sent."""
    body = json.dumps({"lines": lines}).encode()
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(
        b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n%s" % (len(body) + missing, body)
    )
    return connection


def test_concurrent_requests_share_searches_and_each_gets_its_own_results():
    model = UpperCase()
    requests = [
        TranslationRequest(lines=[f"q{n}-{k}" for k in range(n % 4)], nbest=1 + n % 2)
        for n in range(32)
    ]
    for request, results in zip(requests, at_once(model, requests), strict=True):
        expected = [(line.upper(), request.nbest - 1) for line in request.lines]
        assert [(each.text, len(each.alternatives)) for each in results] == expected
    assert len(model.batches) < 8


def test_one_requests_fault_or_a_full_queue_fails_no_other(monkeypatch):
    monkeypatch.setattr(batcher, "MAX_WAITING_WORK", 500)
    model, lines = UpperCase(), ("z", "a", "bad", "b" * 500, "c")
    _, first, bad, large, last = at_once(model, [TranslationRequest(lines=[x]) for x in lines])
    assert ["a", "bad", "c"] in model.batches
    assert (first[0].text, last[0].text) == ("A", "C")
    assert (type(bad), type(large)) == (UserError, batcher.BusyError)


@pytest.mark.parametrize("nbest", [1, 2])
def test_a_small_request_waits_for_a_slice_of_a_large_one_and_not_for_all(nbest):
    model = UpperCase()
    requests = [
        TranslationRequest(lines=AT_THE_LIMIT),
        TranslationRequest(lines=["a"], nbest=nbest),
    ]
    large, _ = at_once(model, requests)
    searched = [line for batch in model.batches for line in batch]
    assert searched.index("a") < 50
    assert [each.text for each in large] == AT_THE_LIMIT
    assert len(searched) == len(AT_THE_LIMIT) + 1


def test_a_very_long_line_holds_up_no_other_and_stops_when_its_client_leaves():
    model = UpperCase()  # which works at a long line until it is cancelled
    with (
        serving(jaxmt.create_app(model)) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        with sent(port, ["a" * 100_000]):
            wait_until(lambda: model.batches)
            reply = client.post("/translate", json={"lines": ["b"]})
            assert reply.json()["results"][0]["text"] == "B"
        with sent(port, ["c" * 100_000]):
            wait_until(lambda: model.batches[-1] == ["c" * 100_000])


def test_the_requests_of_clients_that_have_left_are_dropped():
    model = UpperCase()
    model.may_answer.clear()
    with (
        serving(jaxmt.create_app(model)) as port,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):

        def has_room():
            """A large request is turned away at once, or else kept waiting."""
            try:
                return client.post(
                    "/translate", json={"lines": AT_THE_LIMIT}, timeout=0.3
                ).is_success
            except httpx.ReadTimeout:
                return True

        with ExitStack() as clients:
            for _ in range(18):
                clients.enter_context(sent(port, AT_THE_LIMIT))
            wait_until(lambda: not has_room())
        wait_until(has_room)
        model.may_answer.set()
        assert client.post("/translate", json={"lines": ["a"]}).is_success
    assert sum(map(len, model.batches)) < len(AT_THE_LIMIT)


SERVER = """
import jaxmt
from jaxmt.serve.server import bind, run_server
from tests.serve.stand_in import UpperCase
run_server(jaxmt.create_app(UpperCase()), bind("127.0.0.1", 0))
"""


@pytest.mark.slow
def test_a_signal_ends_the_server_despite_endless_work_and_a_stalled_upload():
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = httpx.URL(server.stderr.readline().split()[-1]).port
            with sent(port, ["a" * 100_000]) as working, sent(port, ["a"], missing=1):
                assert httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
                server.send_signal(signal.SIGTERM)
                server.wait(10)
                assert working.recv(100).startswith(b"HTTP/1.1 503")
            assert "Traceback" not in server.stderr.read()
        finally:
            server.kill()
