"""Independent trainings, side by side where that is faster."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax

from jaxmt.runtime.devices import cores, on_cpu
from jaxmt.training.interrupts import Stopped, deferred_signals, is_signalled

Result = TypeVar("Result")


def run_parallel(jobs: Iterable[Callable[[], Result]]) -> list[Result]:
    """Run the jobs, two at a time on a CPU, whose cores one training cannot keep busy."""
    jobs = list(jobs)
    if not on_cpu() or jax.device_count() > 1 or min(len(jobs), cores()) < 2:
        return [job() for job in jobs]

    def unless_stopped(job: Callable[[], Result]) -> Result:
        if is_signalled():
            raise Stopped
        return job()

    with deferred_signals(), ThreadPoolExecutor(2) as pool:
        return list(pool.map(unless_stopped, jobs))
