"""Stand-ins for accelerators, under which the CPU takes their branches."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import jax

from jaxmt.runtime import hardware


def reporting(platform, gigabytes, **attributes):
    stats = {"bytes_limit": int(gigabytes * 1e9)}
    return SimpleNamespace(platform=platform, memory_stats=lambda: stats, **attributes)


OLD_GPU = reporting("gpu", 12, compute_capability="7.5")
NEW_GPU = reporting("gpu", 60, compute_capability="9.0")
TPU = reporting("tpu", 16)


@contextmanager
def standing_in(device):
    """Describe this device in place of the CPU. What was traced for the other is dropped."""
    description = hardware.described(device)
    jax.clear_caches()
    try:
        with patch.object(hardware, "_first_device", lambda: description):
            yield description
    finally:
        jax.clear_caches()
