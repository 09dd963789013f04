"""Dynamic batching: requests that arrive while the model is busy are searched together."""

import asyncio
from collections import deque
from typing import NamedTuple

from jaxmt.serve.messages import MAX_CHARACTERS, Result, TranslationRequest
from jaxmt.serve.model import ServedModel

MAX_WAITING_CHARACTERS = 20 * MAX_CHARACTERS

_BATCH_CHARACTERS = 5000  # so that a short request waits for few long ones
_COST_OF_A_LINE = 20  # in characters, so that blank lines fill the queue too


class BusyError(Exception):
    """The queue is full."""


class _Job(NamedTuple):
    request: TranslationRequest
    results: asyncio.Future[list[Result]]
    cost: int


class Batcher:
    """A queue of requests for one model. A lone one starts at once, and waits for no batch."""

    def __init__(self, model: ServedModel) -> None:
        self._model = model
        self._waiting: deque[_Job] = deque()
        self._waiting_cost = 0
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, request: TranslationRequest) -> list[Result]:
        cost = request.size + _COST_OF_A_LINE * (1 + len(request.lines))
        if self._waiting_cost + cost > MAX_WAITING_CHARACTERS:
            raise BusyError
        job = _Job(request, asyncio.get_running_loop().create_future(), cost)
        self._waiting.append(job)
        self._waiting_cost += cost
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.results

    async def _work(self) -> None:
        while self._waiting:
            # Only requests with the same options share a search, so none changes another's result.
            groups: dict[tuple[int, bool], list[_Job]] = {}
            room = _BATCH_CHARACTERS
            while self._waiting and (not groups or self._waiting[0].cost <= room):
                job = self._waiting.popleft()
                self._waiting_cost -= job.cost
                room -= job.cost
                groups.setdefault((job.request.nbest, job.request.attention), []).append(job)
            for options, jobs in groups.items():
                await self._run_batch(jobs, *options)

    async def _run_batch(self, jobs: list[_Job], n: int, attention: bool) -> None:
        lines = [line for job in jobs for line in job.request.lines]
        try:
            results = iter(await asyncio.to_thread(self._model.search, lines, n, attention))
        except Exception as error:
            if len(jobs) > 1:  # one request's fault must not fail the others
                for job in jobs:
                    await self._run_batch([job], n, attention)
            elif not jobs[0].results.done():
                jobs[0].results.set_exception(error)
            return
        for job in jobs:
            own = [next(results) for _ in job.request.lines]
            if not job.results.done():
                job.results.set_result(own)
