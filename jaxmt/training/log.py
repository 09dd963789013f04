"""A run's record, as JSON lines and for TensorBoard."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter

from jaxmt.io.writing import write_lines
from jaxmt.runtime.hosts import this_host

Record = dict[str, Any]


def read_log(run: Path) -> list[Record]:
    """The records so far. A kill may have cut the last one short."""
    records = []
    with suppress(FileNotFoundError, ValueError):
        for line in (run / "log.jsonl").read_bytes().splitlines():
            records.append(json.loads(line))
    return records


class Log:
    """Appends records to a run's log, on the first host only."""

    def __init__(self, run: Path, resumed_at: int) -> None:
        """Forget what lies after `resumed_at`, since those steps are taken again."""
        self._path, self._board = run / "log.jsonl", None
        if this_host().number:
            return
        kept = [record for record in read_log(run) if record["step"] <= resumed_at]
        write_lines(self._path, map(json.dumps, kept))
        self._board = SummaryWriter(str(run / "tensorboard"), purge_step=resumed_at + 1)

    def write(self, step: int, **values: float) -> None:
        if not self._board:
            return
        with self._path.open("a") as file:
            print(json.dumps({"step": step, **values}), file=file)
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def close(self) -> None:
        if self._board:
            self._board.close()
