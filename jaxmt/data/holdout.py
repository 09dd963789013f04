"""Dev and test sets out of one file, chosen by a hash of the source.

The choice ignores the rows' order, and adding rows never moves a training line into dev or test,
so a model trained on an earlier export can still be tested on a later one.
"""

import hashlib
import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from jaxmt.io.bitext import Entry
from jaxmt.text.normalize import sentence_key

SHARE = 0.05  # of the distinct sources, for dev and for test
MOST_SOURCES = 2000

_CEILING = int(2 * SHARE * 2**64)


def text_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


@dataclass
class _Lowest:
    """The entries of the sources with the lowest hashes."""

    entries: dict[int, list[Entry]] = field(default_factory=dict)
    heap: list[int] = field(default_factory=list)

    def offer(self, code: int, entry: Entry) -> None:
        if code in self.entries:
            self.entries[code].append(entry)
            return
        self.entries[code] = [entry]
        heapq.heappush(self.heap, -code)
        # A file too small to have a source under the ceiling still gives its lowest.
        while len(self.heap) > (1 if -self.heap[0] > _CEILING else MOST_SOURCES):
            del self.entries[-heapq.heappop(self.heap)]


def held_out(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Choose dev and test, in one pass and little memory. Every other entry is for training."""
    parts = {"dev": _Lowest(), "test": _Lowest()}
    for entry in entries:
        if entry.source and any(entry.targets):
            code = text_hash(sentence_key(entry.source))
            parts["test" if code % 2 else "dev"].offer(code, entry)
    return {name: sorted(chain(*part.entries.values())) for name, part in parts.items()}
