"""Making the next batches while the devices work."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from jaxmt.data.batches import Batch

_DEPTH = 16


def prefetched(endless: Iterator[Batch]) -> Iterator[Batch]:
    """Yield the batches, which a thread makes ahead of their use."""
    thread = ThreadPoolExecutor(1)  # which ends with this generator
    coming = deque(thread.submit(next, endless) for _ in range(_DEPTH))
    while True:
        coming.append(thread.submit(next, endless))
        yield coming.popleft().result()
