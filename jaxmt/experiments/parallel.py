"""Independent trainings, side by side where that is faster."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax

from jaxmt.runtime.cores import cores
from jaxmt.runtime.hardware import this_device
from jaxmt.training.interrupts import Stopped, deferred_signals, is_signalled

Result = TypeVar("Result")


def jobs_at_once() -> int:
    return min(this_device().trainings_at_once, cores()) if jax.device_count() == 1 else 1


def run_parallel(jobs: Iterable[Callable[[], Result]]) -> list[Result]:
    """Run the jobs, two at a time on a CPU, whose cores one training cannot keep busy."""
    jobs = list(jobs)
    if (at_once := min(jobs_at_once(), len(jobs))) < 2:
        return [job() for job in jobs]

    def unless_stopped(job: Callable[[], Result]) -> Result:
        if is_signalled():
            raise Stopped
        return job()

    with deferred_signals(), ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(unless_stopped, jobs))
