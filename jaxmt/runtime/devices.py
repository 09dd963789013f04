"""The devices at hand: their names and precision, and spreading a step over them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxmt.config.settings import Precision
from jaxmt.runtime.hardware import this_device

DEVICE_AXIS = "devices"
_USABLE = 0.85  # of a device's free memory, which has gaps between its buffers
_NVIDIA_DEVICE = Path("/dev/nvidiactl")


def on_cpu() -> bool:
    return this_device().platform == "cpu"


def describe_devices() -> str:
    hosts = f", over {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    return f"{jax.device_count()} x {jax.devices()[0].device_kind}{hosts}"


def idle_gpu_warning() -> str:
    """A sentence, if the machine has a GPU that JAX could not open."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or os.environ.get("JAX_PLATFORMS")
    if hidden or not on_cpu() or not _NVIDIA_DEVICE.exists():
        return ""
    return (
        " This machine has an NVIDIA GPU that JAX cannot use; pip install 'jax[cuda13]', "
        "or 'jax[cuda12]' for a V100, an older card or a driver before 580."
    )


def training_dtype(precision: Precision) -> np.dtype:
    """The dtype of training's matmuls: by default, bfloat16 wherever the hardware has it."""
    return jnp.dtype(this_device().training_precision if precision == "auto" else precision)


def decoding_dtype(precision: Precision) -> np.dtype:
    """The dtype of search: on a CPU by default float32, in which batching changes no result."""
    return jnp.dtype(this_device().decoding_precision if precision == "auto" else precision)


def peak_bytes(program: jax.stages.Compiled) -> int:
    """The memory that a program needs on each device, by XLA's own analysis."""
    sizes: Any = program.memory_analysis()
    new_outputs = sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return sizes.argument_size_in_bytes + sizes.temp_size_in_bytes + new_outputs


def memory_pressure(program: jax.stages.Compiled, device: jax.Device | None = None) -> float:
    """What a program needs besides its arguments, over what is left for it. Up to 1, it fits.

    Given a device, this also counts whatever else lies there now.
    """
    if not (memory := this_device().memory):
        return 0
    sizes: Any = program.memory_analysis()
    in_use = ((device and device.memory_stats()) or {}).get("bytes_in_use", 0)
    left = _USABLE * (memory - max(in_use, sizes.argument_size_in_bytes))
    return (peak_bytes(program) - sizes.argument_size_in_bytes) / max(left, 1)


def is_out_of_memory(error: Exception) -> bool:
    said = str(error).lower()
    return isinstance(error, MemoryError) or "resource_exhausted" in said or "out of memory" in said


def replicated(tree: Any) -> Any:
    """Place a state as `data_parallel` returns it. For one on the host, it would compile again."""
    mesh = jax.sharding.Mesh(jax.local_devices(), (DEVICE_AXIS,))
    return jax.device_put(tree, jax.NamedSharding(mesh, jax.P()))


def data_parallel(step: Callable[..., Any]) -> Any:
    """`step(state, batch, settings)` on every device, each with a slice of the batch's first axis.

    The state is donated. It and the results are the same on all devices.
    """
    return jax.pmap(step, DEVICE_AXIS, in_axes=(None, 0, None), out_axes=None, donate_argnums=0)
