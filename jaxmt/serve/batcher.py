"""Dynamic batching: waiting requests share each batch, and a large one gets a slice of each."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

from jaxmt.serve.messages import MAX_CHARACTERS, Result, TranslationRequest
from jaxmt.serve.model import ServedModel

# Work is counted in characters, with a few more for each line, so that blank lines count too.
MAX_WAITING_WORK = 20 * MAX_CHARACTERS

_WORK_OF_A_LINE = 10
_TURN = 200  # what a request adds to a batch before the next one does
_LEAST_BATCH = 400
_LONG_LINE = 1000
_FEW_LINES = 12
_BATCH_SECONDS = 0.25  # a small request waits for one batch and is answered by the next


class BusyError(Exception):
    """The queue is full."""


@dataclass(eq=False)
class _Job:
    """A request, and how far it has come."""

    request: TranslationRequest
    waiting: deque[int]  # the indices of the lines that no batch has taken yet
    finished: asyncio.Future[None]
    results: dict[int, Result] = field(default_factory=dict)

    @property
    def options(self) -> tuple[int, bool]:
        return self.request.nbest, self.request.attention


_Batch = list[tuple[_Job, int]]  # lines, by job and index


class Batcher:
    """A queue of requests for one model. A lone one starts at once, and waits for no batch.

    A batch is sized by the model's recent speed to last a fraction of a second. A line that is too
    long for that is searched beside the batches, one at a time.
    """

    def __init__(self, model: ServedModel) -> None:
        self._model = model
        self._jobs: deque[_Job] = deque()
        self._waiting_work = 0
        self._running: set[asyncio.Task[None]] = set()
        self._batch_work = float(_LEAST_BATCH)
        self._long_line = asyncio.Lock()

    async def submit(self, request: TranslationRequest) -> list[Result]:
        """The request's results. If this is cancelled, its remaining lines are dropped."""
        lines = request.lines
        work = _WORK_OF_A_LINE + sum(map(_work, lines))
        if self._waiting_work + work > MAX_WAITING_WORK:
            raise BusyError
        short = deque(index for index, line in enumerate(lines) if len(line) <= _LONG_LINE)
        job = _Job(request, short, asyncio.get_running_loop().create_future())
        self._waiting_work += work
        try:
            for index, line in enumerate(lines):
                if len(line) > _LONG_LINE:
                    job.results[index] = await self._search_long_line(line, job)
            if job.waiting:
                self._jobs.append(job)
                self._start_batches()
                await job.finished
            return [job.results[index] for index in range(len(lines))]
        finally:
            self._waiting_work -= work
            job.waiting.clear()
            with suppress(ValueError):
                self._jobs.remove(job)

    async def _search_long_line(self, line: str, job: _Job) -> Result:
        async with self._long_line:
            cancelled = Event()
            try:
                [result] = await asyncio.to_thread(
                    self._model.search, [line], *job.options, cancelled
                )
            finally:
                cancelled.set()
        return result

    def _start_batches(self) -> None:
        while self._jobs and len(self._running) < self._model.concurrency:
            # A few lines cost less if they wait for company than in a batch of their own.
            if self._running and sum(len(job.waiting) for job in self._jobs) < _FEW_LINES:
                return
            task = asyncio.create_task(self._run(self._next_batch()))
            self._running.add(task)
            task.add_done_callback(self._batch_ended)

    def _batch_ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._start_batches()

    def _next_batch(self) -> _Batch:
        """Lines from each request in turn. Only requests with the same options share a search."""
        batch: _Batch = []
        options, room, others = self._jobs[0].options, self._batch_work, []
        while self._jobs and room > 0:
            job = self._jobs.popleft()
            if job.options != options:
                others.append(job)
                continue
            end_of_turn = room - _TURN
            while job.waiting and room > end_of_turn:
                batch.append((job, index := job.waiting.popleft()))
                room -= _work(job.request.lines[index])
            if job.waiting:
                self._jobs.append(job)
        self._jobs.extendleft(reversed(others))
        return batch

    async def _run(self, batch: _Batch) -> None:
        lines, started = [job.request.lines[index] for job, index in batch], time.monotonic()
        try:
            results = await asyncio.to_thread(self._model.search, lines, *batch[0][0].options)
        except Exception as error:
            jobs = dict.fromkeys(job for job, _ in batch)
            for job in jobs:
                if len(jobs) > 1:  # one request's fault must not fail the others
                    await self._run([line for line in batch if line[0] is job])
                elif not job.finished.done():
                    job.finished.set_exception(error)
            return
        self._adapt(lines, time.monotonic() - started)
        for (job, index), result in zip(batch, results, strict=True):
            job.results[index] = result
            if len(job.results) == len(job.request.lines) and not job.finished.done():
                job.finished.set_result(None)

    def _adapt(self, lines: Sequence[str], seconds: float) -> None:
        """Size later batches by this one, if it was full enough to show the model's speed."""
        if (work := sum(map(_work, lines))) >= self._batch_work / 2:
            fitting = work * _BATCH_SECONDS / max(seconds, 1e-6)
            self._batch_work = max(
                _LEAST_BATCH, min(fitting, 1.5 * self._batch_work, MAX_CHARACTERS)
            )


def _work(line: str) -> int:
    return len(line) + _WORK_OF_A_LINE
