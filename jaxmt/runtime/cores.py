"""The processor's cores, counted without importing JAX."""

import os
import sys


def cores() -> int:
    """Count the cores that this process may use; Slurm or taskset may allow only some."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
