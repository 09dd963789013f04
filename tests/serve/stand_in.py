"""A translator that tests can hold up or break, and the real server around it."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import uvicorn

from jaxmt.errors import UserError
from jaxmt.nbest import Hypothesis
from jaxmt.serve.server import bind

PATIENCE = 30  # seconds before a test gives up waiting


class UpperCase:
    source, target = "en", "en"

    def __init__(self):
        self.batches = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def decode_config(self, **settings):
        return SimpleNamespace(beam=5)

    def compile(self, batch_size):
        pass

    def search(self, lines, n, attention=False, cancelled=None, batch_size=None):
        self.batches.append(lines)
        assert (cancelled or self.may_answer).wait(PATIENCE)
        if "bad" in lines:
            raise UserError("Line 1 is bad.")
        return [self._result(line, n, attention) for line in lines]

    def _result(self, line, n, attention):
        source, target = ([*text.split(), "</s>"] for text in (line, line.upper()))
        weights = 0.75 * np.eye(len(source)) + 0.25 * np.eye(len(source))[[-1]]
        return SimpleNamespace(
            candidates=[Hypothesis(line.upper() + "!" * rank, -rank) for rank in range(n)],
            warnings=["It is odd."] * ("odd" in line),
            traces=[(source, target, weights, None)] * attention,
        )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextmanager
def serving(app):
    """Serve in a thread on a free port, which is given."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    with bind("127.0.0.1", 0) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            wait_until(lambda: server.started)
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()
