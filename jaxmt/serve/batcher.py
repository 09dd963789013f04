"""Answering together whichever requests arrived while the model was busy."""

import asyncio
from collections import deque
from typing import NamedTuple

from jaxmt.serve.engines import Engine
from jaxmt.serve.messages import MAX_CHARACTERS, Answer, TranslationRequest

MAX_WAITING_CHARACTERS = 20 * MAX_CHARACTERS

_ROUND_CHARACTERS = 5000  # so that a short request waits for few long ones
_COST_OF_A_LINE = 20  # in characters, so that blank lines fill the queue too


class BusyError(Exception):
    """The queue is full."""


class _Job(NamedTuple):
    question: TranslationRequest
    answers: asyncio.Future[list[Answer]]
    cost: int


class Batcher:
    """A lone request starts at once: nothing ever waits for a batch to fill."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: deque[_Job] = deque()
        self._waiting_cost = 0
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, question: TranslationRequest) -> list[Answer]:
        cost = question.size + _COST_OF_A_LINE * (1 + len(question.lines))
        if self._waiting_cost + cost > MAX_WAITING_CHARACTERS:
            raise BusyError
        job = _Job(question, asyncio.get_running_loop().create_future(), cost)
        self._waiting.append(job)
        self._waiting_cost += cost
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.answers

    async def _work(self) -> None:
        while self._waiting:
            # Only requests with the same options share a search, so none changes another's answer.
            groups: dict[tuple[int, bool], list[_Job]] = {}
            room = _ROUND_CHARACTERS
            while self._waiting and (not groups or self._waiting[0].cost <= room):
                job = self._waiting.popleft()
                self._waiting_cost -= job.cost
                room -= job.cost
                groups.setdefault((job.question.nbest, job.question.attention), []).append(job)
            for options, jobs in groups.items():
                await self._settle(jobs, *options)

    async def _settle(self, jobs: list[_Job], n: int, attention: bool) -> None:
        lines = [line for job in jobs for line in job.question.lines]
        try:
            answers = iter(await asyncio.to_thread(self._engine.answer, lines, n, attention))
        except Exception as error:
            if len(jobs) > 1:  # one request's fault must not fail the others
                for job in jobs:
                    await self._settle([job], n, attention)
            elif not jobs[0].answers.done():
                jobs[0].answers.set_exception(error)
            return
        for job in jobs:
            own = [next(answers) for _ in job.question.lines]
            if not job.answers.done():
                job.answers.set_result(own)
