"""One description of the device: every choice that depends on the hardware is a field of it."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import jax

from jaxmt.errors import UserError

_AMPERE = 8  # the first compute capability with bfloat16 and cuDNN's flash attention


@dataclass(frozen=True)
class Device:
    """What a kind of device is good at. The defaults suit a GPU or TPU that has bfloat16."""

    platform: str  # "cpu", "gpu" or "tpu"
    memory: int | None = None  # the bytes that JAX may use; a CPU's are not known
    training_precision: str = "bfloat16"  # what "auto" stands for
    decoding_precision: str = "bfloat16"
    flash_attention: bool = False
    unroll: int = 4  # of recurrent loops, for fewer and larger kernel launches
    loss_rows: tuple[int, int] = (2048, 4096)  # the fewest and most in a chunk of the loss
    cheap_branches: bool = False  # a GPU sends each loop's condition back to the host, and waits
    repacks_operands: bool = False  # so that a matmul's speed depends on their order and layout
    trainings_at_once: int = 1
    steps_ahead: int = 2  # queued: enough to keep it busy, and few enough to stop at once
    shares_autotuning: bool = False  # hosts that compile a program divide its autotuning
    # A batch of search is at most this large, and less if memory is short.
    hypotheses: int = 5120  # lanes times beam: enough rows for an efficient matmul, and no more
    few_hypotheses: tuple[tuple[int, int], ...] = ()  # for a small model, by the batch's most rows
    search_tokens: int = 65536
    forced_tokens: int = 8192  # forced decoding holds a row of log-probabilities for each
    row_ratio: int = 16  # rows are padded to its powers: here compiling costs more than padding


CPU = Device(
    "cpu",
    training_precision="float32",
    decoding_precision="float32",  # in which batching changes no result
    unroll=1,  # more only lengthens compiling
    loss_rows=(128, 512),  # near the cache
    cheap_branches=True,
    repacks_operands=True,
    trainings_at_once=2,  # one cannot keep the cores busy
    steps_ahead=0,  # each queued step would hold its own scratch memory
    hypotheses=320,
    few_hypotheses=((32, 40), (128, 80)),
    search_tokens=8192,
    forced_tokens=1024,
    row_ratio=2,
)


def this_device() -> Device:
    """Describe the devices that JAX runs on. The first call opens them."""
    return _first_device()


def described(device: Any) -> Device:
    """Describe one of `jax.devices()`."""
    if device.platform == "cpu":
        return replace(CPU, training_precision="bfloat16") if _cpu_has_bfloat16() else CPU
    memory = (device.memory_stats() or {}).get("bytes_limit")
    usual = Device(device.platform, memory, shares_autotuning=device.platform == "gpu")
    # NVIDIA's read as "7.5" and AMD's as "gfx942". A TPU has none.
    nvidia = re.fullmatch(r"(\d+)\.\d+", getattr(device, "compute_capability", ""))
    if nvidia and int(nvidia[1]) < _AMPERE:
        return replace(usual, training_precision="float32", decoding_precision="float32")
    return replace(usual, flash_attention=bool(nvidia))


@cache
def _first_device() -> Device:
    try:
        return described(jax.local_devices()[0])
    except RuntimeError as error:  # as when another process holds the TPU
        cause = str(error).partition("\n")[0].partition(" (set JAX_PLATFORMS")[0].rstrip(".")
        raise UserError(f"{cause}. To use the CPU, set JAX_PLATFORMS=cpu.") from error


def _cpu_has_bfloat16() -> bool:
    features = Path("/proc/cpuinfo")
    return features.exists() and "avx512_bf16" in features.read_text()
