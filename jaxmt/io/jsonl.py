"""JSON Lines as a table, whose header is the records' keys."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from jaxmt.errors import UserError
from jaxmt.io.files import iter_lines
from jaxmt.io.tables import HEAD_ROWS, KEYS_LINE, Row, one_line


def jsonl_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """The keys, and then each record's values. A nested key is written `translation.zh`."""
    records = _records(path, encoding)
    head = list(islice(records, HEAD_ROWS))
    keys = list({key: None for _, record in head for key in record})
    if head:
        yield Row(KEYS_LINE, keys)
    for line, record in chain(head, records):
        yield Row(line, [record.get(key, "") for key in keys])


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, str]]]:
    for line, text in enumerate(iter_lines(path, encoding, cr_ends_lines=True), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
            if not isinstance(record, dict):
                raise ValueError("it holds another kind of value")
            values = dict(_flattened(record, ""))
            "".join(values.values()).encode()  # JSON can spell half of a surrogate pair
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", str(error)).lower()
            raise UserError(
                f"{path}, line {line}, is not one JSON object, as JSON Lines needs: {cause}."
            ) from error
        yield line, values


def _flattened(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _flattened(inner, f"{key}{index}")
    else:
        yield key, "" if value is None else one_line(str(value)).strip()
