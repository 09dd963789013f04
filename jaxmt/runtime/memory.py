"""How a command takes memory, on the host and on a GPU. This must be settled before JAX starts."""

import ctypes
import gc
import os
import platform
from importlib.util import find_spec
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_GPU_DRIVERS = "/dev/nvidiactl", "/dev/kfd", "/dev/dxg"  # NVIDIA's, AMD's and WSL's


def keep_freed_memory(*, one_arena: bool = True) -> None:
    """Stop glibc from returning a step's scratch memory, only to fault it in at the next step.

    An accelerator's scratch is its own, and its host's many threads would queue for one arena.
    So would CTranslate2's workers.
    """
    if platform.libc_ver()[0] == "glibc" and not _expects_accelerator():
        options = {_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: 2**31 - 1}
        for option, value in (options | {_M_ARENA_MAX: 1} if one_arena else options).items():
            ctypes.CDLL(None).mallopt(option, value)


def collect_rarely() -> None:
    """Let Python hold more objects than a command's chunks do before it searches for cycles."""
    gc.set_threshold(2_000_000)


def share_accelerator() -> None:
    """Take a GPU's memory as it is needed, where JAX would take three quarters at once."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def leave_accelerator() -> None:
    """Open no GPU or TPU, which a training may hold."""
    os.environ["JAX_PLATFORMS"] = "cpu"


def _expects_accelerator() -> bool:
    has_gpu = find_spec("jax_plugins") and any(Path(each).exists() for each in _GPU_DRIVERS)
    return os.environ.get("JAX_PLATFORMS") != "cpu" and bool(has_gpu or find_spec("libtpu"))
