"""Several processes that run one command together. Alone, everything here is a plain call.

Every host must make the same calls in the same order.
"""

import os
import pickle
import sys
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxmt.console import console
from jaxmt.errors import UserError

Value = TypeVar("Value")

_SILENCE_SECONDS = 30  # after which a host counts as lost, and the others exit
_LONGEST_WAIT_MS = 7 * 24 * 3600 * 1000  # for a host that is alive, but preparing a corpus


class Host(NamedTuple):
    number: int = 0
    total: int = 1


_this = Host()
_barriers = count()


def this_host() -> Host:
    return _this


def join_hosts(coordinator: str | None, total: int | None, number: int | None) -> None:
    """Connect to the others. On Slurm and Cloud TPU, JAX finds whatever is not given."""
    global _this
    # gloo reports on standard output, which is for results.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
    os.dup2(2, 1)
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    complete = None not in (coordinator, total, number)
    try:
        jax.distributed.initialize(
            coordinator,
            total,
            number,
            local_device_ids=_local_device_ids(),
            cluster_detection_method="deactivate" if complete else None,
            heartbeat_timeout_seconds=_SILENCE_SECONDS,
            shutdown_timeout_seconds=_SILENCE_SECONDS,
        )
    except (ValueError, IndexError) as error:
        raise UserError(
            "Outside Slurm and Cloud TPU, a pod needs --coordinator HOST:PORT, --hosts N "
            "and a --host-index from 0 to N - 1."
        ) from error
    _this = Host(jax.process_index(), jax.process_count())
    console.quiet = _this.number > 0


def _local_device_ids() -> list[int] | None:
    """Under Slurm JAX takes one GPU, by local rank. An empty list gives a task all of its own."""
    tasks, nodes, visible = map(
        os.environ.get, ["SLURM_NTASKS", "SLURM_STEP_NUM_NODES", "CUDA_VISIBLE_DEVICES"]
    )
    if not tasks or "JAX_LOCAL_DEVICE_IDS" in os.environ:
        return None
    return [] if tasks == nodes or (visible is not None and "," not in visible) else None


def wait_for_all() -> None:
    """Wait for every host, since devices give up on a collective operation after minutes."""
    if _this.total > 1:
        from orbax.checkpoint import multihost

        barrier = multihost.get_barrier_sync_fn()
        barrier(key=f"jaxmt-{next(_barriers)}", timeout_ms=_LONGEST_WAIT_MS)


def on_first(work: Callable[[], Value]) -> Value:
    """Do `work` on the first host only. Every host gets its result, or its `UserError`."""
    if _this.total == 1:
        return work()
    outcome: Any = None
    if _this.number == 0:
        try:
            outcome = work()
        except UserError as error:
            outcome = error
    [outcome] = _exchanged(outcome, lambda x: multihost_utils.broadcast_one_to_all(x)[None])
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def gathered(value: Value) -> list[Value]:
    """Every host's value, in their order."""
    return [value] if _this.total == 1 else _exchanged(value, multihost_utils.process_allgather)


def _exchanged(value: Any, collective: Callable[[np.ndarray], Any]) -> list[Any]:
    data = pickle.dumps(value)
    wait_for_all()
    # Powers of two keep the shapes few. Unpickling ignores the padding.
    bits = int(multihost_utils.process_allgather(np.int32(len(data).bit_length())).max())
    words = np.frombuffer(data.ljust(1 << max(bits, 10), b"\0"), np.uint32)
    return [pickle.loads(row.tobytes()) for row in np.asarray(collective(words))]
