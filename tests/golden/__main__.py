"""Renew the records of the kinds named, or of all. A changed result needs a raised version."""

import json
import sys
import tempfile
from pathlib import Path

import tests.conftest  # noqa: F401 (it sets the tests' environment)
from tests.golden import FOLDER, KINDS, record, recorded, unchanged

for kind in sys.argv[1:] or KINDS:
    with tempfile.TemporaryDirectory() as folder:
        new, path = record(kind, Path(folder)), FOLDER / f"{kind}.json"
    old = recorded(kind) if path.exists() else new
    if old["version"] == new["version"] and not unchanged(old, new):
        sys.exit(f"The result of {kind} changed; first raise its version in stages.py.")
    path.write_bytes(f"{json.dumps(new, ensure_ascii=False, indent=1)}\n".encode())
