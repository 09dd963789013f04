"""What the hardware is good at, and spreading a step over it."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxmt.config.settings import Precision

DEVICE_AXIS = "devices"
_NVIDIA_DEVICE = Path("/dev/nvidiactl")


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def cores() -> int:
    """Count the cores that this process may use; Slurm or taskset may allow only some."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def describe_devices() -> str:
    hosts = f", over {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    return f"{jax.device_count()} x {jax.devices()[0].device_kind}{hosts}"


def idle_gpu_warning() -> str:
    """A sentence, if the machine has a GPU that JAX could not open."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or os.environ.get("JAX_PLATFORMS")
    if hidden or not on_cpu() or not _NVIDIA_DEVICE.exists():
        return ""
    return " This machine has an NVIDIA GPU that JAX cannot use; pip install 'jax[cuda13]'."


def training_dtype(precision: Precision) -> np.dtype:
    """The dtype of training's matmuls: by default, bfloat16 wherever the hardware has it."""
    if precision == "auto":
        precision = "bfloat16" if not on_cpu() or _cpu_has_bfloat16() else "float32"
    return jnp.dtype(precision)


def decoding_dtype(precision: Precision) -> np.dtype:
    """The dtype of search: on a CPU by default float32, in which batching changes no result."""
    if precision == "auto":
        precision = "float32" if on_cpu() else "bfloat16"
    return jnp.dtype(precision)


def data_parallel(step: Callable[..., Any]) -> Any:
    """`step(state, batch, settings)` on every device, each with a slice of the batch's first axis.

    The state is donated. It and the results are the same on all devices.
    """
    return jax.pmap(step, DEVICE_AXIS, in_axes=(None, 0, None), out_axes=None, donate_argnums=0)


@cache
def _cpu_has_bfloat16() -> bool:
    features = Path("/proc/cpuinfo")
    return features.exists() and "avx512_bf16" in features.read_text()
